// Package clients holds the REST API to what Connect's tools rely on. Behind the build
// tag large, the clients of some of those tools drive it themselves.
package clients
