package report

import (
	"context"
	"iter"
	"sync"
)

// inOrder yields work's result for each item, in the order of the items. At
// most atOnce are under way or waiting, so with 1 nothing is read ahead. The
// caller stops at the first error.
func inOrder[T, R any](ctx context.Context, items iter.Seq2[T, error], atOnce int, work func(context.Context, T) (R, error)) iter.Seq2[R, error] {
	type outcome struct {
		result R
		err    error
	}
	return func(yield func(R, error) bool) {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		var queue []chan outcome
		yieldFirst := func() bool {
			first := <-queue[0]
			queue = queue[1:]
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
			done := make(chan outcome, 1)
			workers.Go(func() {
				result, err := work(ctx, item)
				done <- outcome{result, err}
			})
			if queue = append(queue, done); len(queue) == atOnce && !yieldFirst() {
				return
			}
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
