package restapi

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/converters"
	"github.com/spoorcdc/spoor/connect/worker"
)

// idle is a connector with nothing to read.
type idle struct{}

func (idle) Info() connect.Info { return connect.Info{Class: "org.example.Idle"} }

func (idle) TaskConfigs(connect.Config, int) ([]map[string]string, error) {
	return []map[string]string{{"task.class": "org.example.IdleTask"}}, nil
}

func (idle) NewTask(connect.Config, *slog.Logger) (connect.Task, error) { return idle{}, nil }
func (idle) Run(context.Context, connect.Output) error                  { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startBroker(t *testing.T) string {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}

func startServer(t *testing.T, broker string, more map[string]string) *Server {
	props := map[string]string{
		"bootstrap.servers": broker, "group.id": "g", "listeners": "http://127.0.0.1:0", "heartbeat.interval.ms": "50",
		"key.converter": "JsonConverter", "value.converter": "JsonConverter",
	}
	for _, kind := range []string{"config", "offset", "status"} {
		props[kind+".storage.topic"], props[kind+".storage.replication.factor"] = kind, "1"
	}
	maps.Copy(props, more)
	w, err := worker.New(worker.Options{Properties: props, Plugins: append(converters.All(), idle{}), Log: slog.NewTextHandler(t.Output(), nil)})
	must(t, err)
	s, err := Listen(w, Build{Version: "1.2.3"})
	must(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, run := range []func(context.Context) error{s.Serve, func(ctx context.Context) error { return w.Run(ctx, s.Addr().Port) }} {
		running.Go(func() {
			if err := run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	_, err = w.ClusterID(t.Context()) // waits until it is ready
	must(t, err)
	return s
}

// expect makes a call, given as "METHOD PATH [BODY]" with pairs of headers, and
// checks the status and a part of the reply.
func expect(t *testing.T, host, call string, status int, part string, headers ...string) http.Header {
	t.Helper()
	words := append(strings.SplitN(call, " ", 3), "")
	req, err := http.NewRequestWithContext(t.Context(), words[0], "http://"+host+words[1], strings.NewReader(words[2]))
	must(t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if must(t, err); resp.StatusCode != status || !strings.Contains(string(body), part) {
		t.Errorf("%.80s: got %d %.300s, want %d with %s", call, resp.StatusCode, body, status, part)
	}
	return resp.Header
}

func TestRequestsAsClientsSendThem(t *testing.T) {
	host := startServer(t, startBroker(t), nil).Addr().String()
	expect(t, host, "GET /", 200, `"version":"4.4.0-spoor-1.2.3"`)
	created := expect(t, host, "POST /connectors/ \uFEFF"+`{"name":"a/b %","config":{"connector.class":"Idle","n":1.50,"b":true,"s":"<&>"}}`,
		201, `{"b":"true","connector.class":"Idle","n":"1.50","name":"a/b %","s":"<&>"}`, "Content-Type", "Application/JSON; charset=utf-8")
	if got := created.Get("Location"); got != "http://"+host+"/connectors/a%2Fb%20%25" {
		t.Errorf("the location is %s", got)
	}
	expect(t, host, "GET /connectors/a%2Fb%20%25/config/", 200, `"name":"a/b %"`)
	expect(t, host, "PUT /connectors/a%2Fb%20%25/pause", 202, "", "Content-Type", "text/plain")
	expect(t, host, "HEAD /health", 200, "")
	expect(t, host, "GET /connectors/a/b", 404, `{"error_code":404,"message":"HTTP 404 Not Found"}`)
	expect(t, host, "GET /metrics", 200, "\nspoor_worker_leader 1\n")
}

func TestMistakesGetA4xx(t *testing.T) {
	host := startServer(t, startBroker(t), nil).Addr().String()
	for call, part := range map[string]string{
		"POST /connectors null":                                                        "expected a JSON object",
		"POST /connectors {\n\"name\":1,,}":                                            "malformed JSON in line 2",
		"POST /connectors {} {}":                                                       "malformed JSON",
		`POST /connectors {"name":[],"config":{}}`:                                     "cannot be a JSON array",
		`POST /connectors {"name":"a","config":[]}`:                                    "must be a JSON object",
		`PUT /connectors/a/config {"connector.class":"Idle","list":["x"]}`:             `\"list\" must be a string`,
		`PUT /connectors/a/config {"connector.class":"Idle","gone":null}`:              `\"gone\" is null`,
		`PATCH /connectors/a/offsets {"offsets":[{"partition":{"a":{}}}]}`:             "only strings, numbers",
		`PATCH /connectors/a/offsets {"offsets":[{"partition":{},"ofset":{}}]}`:        "unknown field",
		`PATCH /connectors/a/offsets {"offsets":[{"partition":{"server":"a"}}]}`:       `no \"offset\"`,
		`PUT /connectors/a/config {"a":` + strings.Repeat("[", 50_000):                 "levels deep",
		`PUT /connector-plugins/Idle/config/validate {"connector.class":"Other.Idle"}`: "Failed to find any class",
	} {
		expect(t, host, call, 400, part)
	}
	expect(t, host, `PUT /connectors/a/config {"a":"`+strings.Repeat("x", maxBody)+`"}`, 413, "larger than")
	expect(t, host, "GET /connectors", 200, "[]")
}

func TestAStandbyForwards(t *testing.T) {
	broker := startBroker(t)
	leader := startServer(t, broker, nil).Addr().String()
	s := startServer(t, broker, nil)
	standby := s.Addr().String()
	if got := expect(t, standby, `PUT /connectors/a%2Fb/config {"connector.class":"Idle"}`, 201, `"name":"a/b"`).Get("Location"); got != "http://"+standby+"/connectors/a%2Fb" {
		t.Errorf("the location is %s", got)
	}
	expect(t, standby, "GET /connectors", 200, `["a/b"]`)
	expect(t, standby, "PUT /connectors/a%2Fb/stop", 204, "")
	expect(t, standby, "PUT /connectors/none/stop", 404, "Unknown connector none")
	expect(t, standby, "DELETE /connectors/a%2Fb?forward=false", 409, "rebalance")

	for _, value := range []string{"1", "2"} {
		must(t, s.Apply(t.Context(), Connector{Name: "filed", Config: map[string]string{"connector.class": "Idle", "v": value}}))
		expect(t, leader, "GET /connectors/filed/config", 200, `"v":"`+value+`"`)
	}
	if err := s.Apply(t.Context(), Connector{Name: "filed", Config: map[string]string{"connector.class": "Idle", "tasks.max": "0"}}); err == nil || !strings.Contains(err.Error(), "tasks.max") {
		t.Errorf("an invalid file gave %v", err)
	}
}

func TestAdminListenersAndHeaders(t *testing.T) {
	s := startServer(t, startBroker(t), map[string]string{
		"admin.listeners": "http://127.0.0.1:0", "access.control.allow.origin": "http://ui.example", "access.control.allow.methods": "GET,PUT",
		"response.http.headers.config": `"add Cache-Control: no-cache, no-store", set X-Frame-Options: DENY`,
	})
	host, admin := s.Addr().String(), s.admin[0].Addr().String()
	expect(t, host, "GET /admin/loggers", 404, "")
	expect(t, admin, "GET /connectors", 404, "")
	expect(t, admin, `PUT /admin/loggers/spoor {"level":"warn"}`, 200, `["spoor","spoor.rest","spoor.worker"]`)

	got := expect(t, host, "OPTIONS /connectors", 200, "", "Origin", "http://ui.example", "Access-Control-Request-Method", "PUT")
	for key, want := range map[string]string{
		"Access-Control-Allow-Origin": "http://ui.example", "Access-Control-Allow-Methods": "GET,PUT",
		"Cache-Control": "no-cache, no-store", "X-Frame-Options": "DENY",
	} {
		if got.Get(key) != want {
			t.Errorf("%s is %q, want %q", key, got.Get(key), want)
		}
	}
	if got := expect(t, host, "GET /connectors", 200, "", "Origin", "http://other.example"); got.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("another origin got %v", got)
	}
}

func TestEmptyAdminListenersTurnAdminOff(t *testing.T) {
	expect(t, startServer(t, startBroker(t), map[string]string{"admin.listeners": ""}).Addr().String(), "GET /admin/loggers", 404, "")
}

func TestParseConnector(t *testing.T) {
	for text, want := range map[string]Connector{
		"\uFEFF{\r\n\"name\": \"a\", \"port\": 5432}":                         {Name: "a", Config: map[string]string{"name": "a", "port": "5432"}},
		`{"name":" a ","config":{"on":true},"initial_state":"PAUSED"}`:        {Name: "a", Config: map[string]string{"on": "true"}, InitialState: worker.Paused},
		`{"config":{"name":"a"},"tasks":[{"connector":"a"}],"type":"source"}`: {Name: "a", Config: map[string]string{"name": "a"}},
	} {
		if got, err := ParseConnector([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{``, `[]`, `{"a":"b"}`, `{"name":"a","config":null}`, `{"name":"a","config":{},"topic.prefix":"outside"}`} {
		if got, err := ParseConnector([]byte(text)); err == nil {
			t.Errorf("%s gave %+v", text, got)
		}
	}
}
