// Package outbox is a queue between a sender that must never block and a
// connection that may.
package outbox

import (
	"context"
	"sync"
	"time"
)

// Outbox holds messages for one receiver, without bound. Make one with New.
type Outbox[T any] struct {
	mu      sync.Mutex
	waiting []T
	filled  chan struct{}
	// due is set while a message waits for company.
	due *time.Timer
}

// New returns an empty outbox.
func New[T any]() *Outbox[T] { return &Outbox[T]{filled: make(chan struct{}, 1)} }

// Put adds messages to the end.
func (o *Outbox[T]) Put(messages ...T) {
	o.mu.Lock()
	o.waiting = append(o.waiting, messages...)
	o.mu.Unlock()
	o.wake()
}

// PutLater adds a message that may wait that long for another to go with. To
// wake the receiver costs far more than a message does.
func (o *Outbox[T]) PutLater(patience time.Duration, message T) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.waiting = append(o.waiting, message); o.due == nil {
		o.due = time.AfterFunc(patience, o.wake)
	}
}

func (o *Outbox[T]) wake() {
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

// Take removes the messages that are waiting, and returns them.
func (o *Outbox[T]) Take() []T {
	o.mu.Lock()
	defer o.mu.Unlock()
	messages := o.waiting
	if o.waiting = nil; o.due != nil {
		o.due.Stop()
		o.due = nil
	}
	return messages
}

// Deliver calls send with each message in turn, until that fails or ctx ends.
// What was put before ctx ended is still sent.
func (o *Outbox[T]) Deliver(ctx context.Context, send func(T) error) error {
	return o.DeliverAll(ctx, func(messages []T) error {
		for _, message := range messages {
			if err := send(message); err != nil {
				return err
			}
		}
		return nil
	})
}

// DeliverAll is Deliver for a send that takes all the messages that are waiting.
func (o *Outbox[T]) DeliverAll(ctx context.Context, send func([]T) error) error {
	for {
		select {
		case <-ctx.Done():
		case <-o.filled:
		}
		ended := ctx.Err()
		if messages := o.Take(); len(messages) > 0 {
			if err := send(messages); err != nil {
				return err
			}
		}
		if ended != nil {
			return ended
		}
	}
}
