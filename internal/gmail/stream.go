package gmail

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
	"time"
)

// streamEndWait is how long a stream is given to end after its answer.
const streamEndWait = 20 * time.Millisecond

// readMessage returns the JSON of a reply: its body, or the event of a stream
// that answers the call. hangUp ends the request.
func readMessage(contentType string, body io.Reader, hangUp func()) ([]byte, error) {
	if !strings.HasPrefix(strings.ToLower(contentType), "text/event-stream") {
		return io.ReadAll(body)
	}
	message, err := readAnswer(bufio.NewReader(body))
	if err == nil {
		// A stream that is read to its end leaves a connection to reuse, but a
		// server need not end it.
		defer time.AfterFunc(streamEndWait, hangUp).Stop()
		_, _ = io.Copy(io.Discard, body)
	}
	return message, err
}

// readAnswer returns the first server-sent event that is not a notification.
// The SSE libraries rescan an unfinished event at every read, which is
// quadratic in a page of megabytes.
func readAnswer(stream *bufio.Reader) ([]byte, error) {
	var data []byte
	for {
		line, err := stream.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		line = bytes.TrimRight(line, "\r\n")
		value, isData := bytes.CutPrefix(line, []byte("data:"))
		if isData && data == nil {
			data = value
		} else if isData {
			data = append(append(data, '\n'), value...)
		}
		if len(line) > 0 && err == nil {
			continue
		}
		if len(bytes.TrimSpace(data)) > 0 && !isNotification(data) {
			return data, nil
		}
		if err != nil {
			return nil, io.ErrUnexpectedEOF
		}
		data = nil
	}
}

func isNotification(data []byte) bool {
	var message struct {
		Method string `json:"method"`
	}
	return decode(data, &message) == nil && message.Method != ""
}
