// Package monitoring holds spoor's metrics to what its databases did, and, behind the
// build tag large, the dashboard and the alert rules of docker/ to a real Prometheus.
package monitoring
