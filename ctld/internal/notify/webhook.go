package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"gangway/ctld/config"
	"gangway/ctld/internal/state"
	"gangway/proto"
)

const (
	eventsPerRequest = 100
	firstRetry       = 100 * time.Millisecond
	slowestRetry     = time.Minute
)

type webhook struct {
	url, cluster string
	filter       proto.EventFilter
	secret       []byte
	timeout      time.Duration
	client       *http.Client
}

// delivery is the body of a request.
type delivery struct {
	Cluster string                `json:"cluster"`
	Events  []*proto.ClusterEvent `json:"events"`
}

func newWebhook(c config.Webhook, cluster string) (_ *webhook, err error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: 64 << 10}
	w := &webhook{
		url: c.URL, cluster: cluster, filter: proto.EventFilter{Types: c.Events}, timeout: cmp.Or(c.Timeout, 10*proto.Second).Std(),
		// A redirect would turn the POST into a GET, which might then succeed.
		client: &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	transport.TLSClientConfig = &tls.Config{}
	if transport.TLSClientConfig.RootCAs, err = c.Authorities(); err == nil {
		w.secret, err = c.Secret()
	}
	return w, err
}

// deliver tries until the receiver takes the events, so that they arrive in order.
func (w *webhook) deliver(ctx context.Context, news []state.News, report reporter) (done int, sent bool) {
	d := delivery{Cluster: w.cluster}
	for ; done < len(news) && len(d.Events) < eventsPerRequest; done++ {
		if e := &news[done].ClusterEvent; w.filter.Match(e) {
			d.Events = append(d.Events, e)
		}
	}
	if len(d.Events) == 0 {
		return done, false
	}
	for delay := firstRetry; ctx.Err() == nil; delay = min(2*delay, slowestRetry) {
		err := w.post(ctx, d)
		if err == nil || ctx.Err() == nil {
			report(err)
		}
		if err == nil {
			return done, true
		}
		pause(ctx, delay)
	}
	return 0, false
}

func (w *webhook) post(ctx context.Context, d delivery) error {
	body, err := json.Marshal(d)
	if err != nil {
		return err
	}
	ctx, release := lingering(ctx)
	defer release()
	ctx, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	id, now := fmt.Sprintf("events_%d_%d", d.Events[0].Cursor, d.Events[len(d.Events)-1].Cursor), strconv.FormatInt(time.Now().Unix(), 10)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("User-Agent", "gangway/"+proto.Version)
	r.Header.Set("Webhook-Id", id)
	r.Header.Set("Webhook-Timestamp", now)
	if w.secret != nil {
		mac := hmac.New(sha256.New, w.secret)
		mac.Write(append([]byte(id+"."+now+"."), body...))
		r.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	response, err := w.client.Do(r)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %s", w.timeout)
	} else if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection can be used again
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

// withoutURL keeps out of the log a URL that may itself be a secret.
func withoutURL(err error) error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err
	}
	return err
}
