package stepd

import (
	"context"
	"net"
	"time"

	"gangway/noded/internal/control"
	"gangway/proto/codec"
	"gangway/proto/outbox"
)

type connection struct {
	net.Conn
	requests codec.Reader[control.Request]
}

// serve takes control connections strictly in turn, so that a new gnoded hears
// of everything that the old one ordered.
func (s *supervisor) serve(first net.Conn, listener net.Listener) {
	next := make(chan connection)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				time.Sleep(time.Second) // out of descriptors, most likely
				continue
			}
			go s.sort(connection{conn, codec.NewReader[control.Request](conn)}, next)
		}
	}()
	for c := (connection{first, codec.NewReader[control.Request](first)}); ; c = <-next {
		s.obey(c)
	}
}

func (s *supervisor) sort(c connection, controls chan<- connection) {
	request, err := c.requests.Next()
	if err == nil && request.Input == nil {
		controls <- c
		return
	}
	defer c.Close()
	if err == nil {
		_ = codec.Write(c, s.takeInput(request.Step, *request.Input)) // the client will ask again
	}
}

func (s *supervisor) obey(c connection) {
	defer c.Close()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	news := outbox.New[control.News]()
	go func() { _ = news.Deliver(ctx, func(n control.News) error { return codec.Write(c, n) }) }()
	s.post(func() {
		if s.news, s.gnoded = news, c; s.job != nil {
			s.job.repeatStatuses()
		}
	})
	for request, err := c.requests.Next(); err == nil; request, err = c.requests.Next() {
		s.post(func() { s.handle(request) })
	}
	s.post(func() { s.news = nil })
}
