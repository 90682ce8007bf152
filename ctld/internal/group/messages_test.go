package group

import (
	"sync"
	"testing"
	"testing/synctest"
)

func TestTwoWhoDrainOneQueueBothReturn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if either is left waiting
		for range 200 {
			queue := make(chan int, 1024)
			for i := range cap(queue) {
				queue <- i
			}
			var other []int
			var both sync.WaitGroup
			both.Go(func() { other = drain(nil, queue) })
			own := drain(nil, queue)
			if both.Wait(); len(own)+len(other) != cap(queue) {
				t.Fatalf("they took %d and %d of %d", len(own), len(other), cap(queue))
			}
		}
	})
}
