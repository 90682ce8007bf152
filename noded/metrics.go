package noded

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"gangway/proto/service"
)

// forMonitors serves metrics_listen.
func (d *daemon) forMonitors() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(d.gpus, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	gauge := func(name, help string, value func() float64) {
		promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	truth := map[bool]float64{true: 1}
	gauge("gangway_node_connected", "1 while the node has a link to the controller.", func() float64 { return truth[d.uplink.Conn() != nil] })
	gauge("gangway_node_unfit", "1 while the node's health keeps new jobs off it.", func() float64 { return truth[d.reporter.Health().Unfit != ""] })
	gauge("gangway_node_jobs", "Jobs that have a share of the node.", func() float64 { return float64(len(d.attempts.Running())) })
	gauge("gangway_node_unreadable_files", "Jobs' records and journals that are set aside.", func() float64 { return float64(d.attempts.Host.Spool.CountAside()) })
	return service.Endpoints(d, promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}), func() error {
		if d.uplink.Conn() == nil {
			return errors.New("the node has no link to the controller")
		}
		return nil
	})
}
