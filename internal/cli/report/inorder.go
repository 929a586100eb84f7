package report

import (
	"context"
	"iter"
	"sync"
)

// readAhead bounds the work that is under way or waiting to be used.
type readAhead[T any] struct {
	limit int64
	// cost is an item's part of the limit. One that costs more goes alone.
	cost func(T) int64
}

func atOnce[T any](n int64) readAhead[T] {
	return readAhead[T]{limit: n, cost: func(T) int64 { return 1 }}
}

// inOrder yields work's result for each item, in the order of the items, and
// works on several at once to hide a bucket's latency. The caller stops at the
// first error.
func inOrder[T, R any](ctx context.Context, items iter.Seq2[T, error], ahead readAhead[T], work func(context.Context, T) (R, error)) iter.Seq2[R, error] {
	type task struct {
		cost   int64
		done   chan struct{}
		result R
		err    error
	}
	return func(yield func(R, error) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var queue []*task
		var queued int64
		yieldFirst := func() bool {
			first := queue[0]
			queue[0] = nil
			queue = queue[1:]
			queued -= first.cost
			<-first.done
			return yield(first.result, first.err)
		}
		for item, err := range items {
			if err == nil {
				err = ctx.Err()
			}
			if err != nil {
				yield(*new(R), err)
				return
			}
			t := &task{cost: ahead.cost(item), done: make(chan struct{})}
			for len(queue) > 0 && queued+t.cost > ahead.limit {
				if !yieldFirst() {
					return
				}
			}
			workers.Go(func() {
				defer close(t.done)
				t.result, t.err = work(ctx, item)
			})
			queue = append(queue, t)
			queued += t.cost
		}
		for len(queue) > 0 {
			if !yieldFirst() {
				return
			}
		}
	}
}

// each makes a slice the items of inOrder.
func each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
