package sched

// heap keeps the first of its items at 0. That of the standard library would box each one.
type heap[T any] struct {
	items []T
	order func(a, b *T) int
}

func newHeap[T any](items []T, order func(a, b *T) int) heap[T] {
	h := heap[T]{items, order}
	h.arrange()
	return h
}

func (h *heap[T]) arrange() {
	for i := len(h.items)/2 - 1; i >= 0; i-- {
		h.down(i)
	}
}

func (h *heap[T]) push(item T) {
	h.items = append(h.items, item)
	h.up(len(h.items) - 1)
}

func (h *heap[T]) pop() T {
	first, last := h.items[0], len(h.items)-1
	h.items[0], h.items = h.items[last], h.items[:last]
	h.down(0)
	return first
}

func (h *heap[T]) before(i, j int) bool {
	return i < len(h.items) && h.order(&h.items[i], &h.items[j]) < 0
}

// up and down move an item as far as it must go, and return its place.
func (h *heap[T]) up(i int) int {
	for parent := (i - 1) / 2; i > 0 && h.before(i, parent); i, parent = parent, (parent-1)/2 {
		h.items[i], h.items[parent] = h.items[parent], h.items[i]
	}
	return i
}

func (h *heap[T]) down(i int) int {
	for {
		child := 2*i + 1
		if h.before(child+1, child) {
			child++
		}
		if !h.before(child, i) {
			return i
		}
		h.items[i], h.items[child] = h.items[child], h.items[i]
		i = child
	}
}
