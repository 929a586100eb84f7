package report

import "slices"

// shortlist keeps the first few of many items, in bounded memory.
type shortlist[T any] struct {
	length int
	order  func(a, b T) int
	items  []T
}

func (s *shortlist[T]) add(item T) {
	s.items = append(s.items, item)
	if len(s.items) > 2*s.length {
		s.items = s.first()
	}
}

// first returns the items in order. Equal ones stay as they were added.
func (s *shortlist[T]) first() []T {
	slices.SortStableFunc(s.items, s.order)
	return s.items[:min(s.length, len(s.items))]
}
