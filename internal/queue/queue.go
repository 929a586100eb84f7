// Package queue hands requests to Cloud Tasks, which delivers them back to the
// function.
package queue

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/api/cloudtasks/v2"
	"google.golang.org/api/option"

	"example.com/draftsnap/internal/fault"
	"example.com/draftsnap/internal/retry"
)

// deadline is the longest that Cloud Tasks will wait for a reply.
const deadline = "1800s"

// Queue is a Cloud Tasks queue whose tasks call one URL.
type Queue struct {
	tasks              *cloudtasks.ProjectsLocationsQueuesTasksService
	name, url, invoker string
}

// New opens the named queue. Its tasks POST to url with an OIDC token of the
// service account invoker. client must add the credentials.
func New(ctx context.Context, client *http.Client, name, url, invoker string) (*Queue, error) {
	service, err := cloudtasks.NewService(ctx, option.WithHTTPClient(client))
	if err != nil {
		return nil, fmt.Errorf("opening Cloud Tasks: %w", err)
	}
	return &Queue{tasks: service.Projects.Locations.Queues.Tasks, name: name, url: url, invoker: invoker}, nil
}

// Enqueue has body delivered at least once, after delay. The task is named by
// a hash of body, so enqueuing the same body again does nothing.
func (q *Queue) Enqueue(ctx context.Context, body []byte, delay time.Duration) error {
	task := &cloudtasks.Task{
		Name:             fmt.Sprintf("%s/tasks/%x", q.name, sha256.Sum256(body)),
		DispatchDeadline: deadline,
		HttpRequest: &cloudtasks.HttpRequest{
			HttpMethod: http.MethodPost,
			Url:        q.url,
			Headers:    map[string]string{"Content-Type": "application/json"},
			Body:       base64.StdEncoding.EncodeToString(body),
			OidcToken:  &cloudtasks.OidcToken{ServiceAccountEmail: q.invoker, Audience: q.url},
		},
	}
	if delay > 0 {
		task.ScheduleTime = time.Now().Add(delay).UTC().Format(time.RFC3339)
	}
	err := retry.Cloud(ctx, fault.QueueFailed, "adding a task to "+q.name, func(ctx context.Context) error {
		_, err := q.tasks.Create(q.name, &cloudtasks.CreateTaskRequest{Task: task}).Context(ctx).Do()
		return err
	})
	if fault.HasStatus(err, http.StatusConflict) {
		return nil
	}
	return err
}
