package move

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/cmd/internal/builtin"
	"github.com/spoorcdc/spoor/cmd/internal/restclient"
	"github.com/spoorcdc/spoor/connect/worker"
)

// A world is two clusters whose connectors read one log. It is there to make each
// call fail in turn; compat-tests moves real connectors.
type world struct {
	t        *testing.T
	mu       sync.Mutex
	from, to *cluster
	// published is how far the log has been read. A connector must go on exactly there.
	published int64
	calls     []string
	// strike may answer a call in the cluster's place; serve makes it take effect.
	strike func(n int, call string, serve func(http.ResponseWriter)) (status int)
}

type cluster struct {
	*world
	name, version, kafka string
	config               map[string]string // nil without a connector
	state                worker.State
	// lingers counts the looks at its status for which a stopped task runs on.
	lingers int
	fails   bool // its task, after some progress
	offsets positions
}

const (
	beyondFloats = 1<<53 + 1
	partition    = `{"server":"shop"}`
)

func newWorld(t *testing.T, state worker.State) (*world, Options) {
	w := &world{t: t, published: beyondFloats}
	w.from = &cluster{world: w, name: "from", version: "4.4.0", state: state, offsets: at(partition, w.published), config: map[string]string{
		"name": "a/b", "connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput",
		"database.hostname": "db", "database.user": "u", "database.dbname": "d", "topic.prefix": "shop",
	}}
	w.to = &cluster{world: w, name: "to", version: "4.4.0-spoor-1", offsets: at(`{"server":"stale"}`, 1)}
	opts := Options{Timeout: time.Minute, Plugins: builtin.Plugins(), Out: new(strings.Builder)}
	for c, client := range map[*cluster]**restclient.Client{w.from: &opts.From, w.to: &opts.To} {
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		*client, _ = restclient.New(restclient.Options{URL: server.URL})
	}
	return w, opts
}

func at(partition string, lsn int64) positions {
	var e restclient.Entry
	_ = json.Unmarshal(fmt.Appendf(nil, `{"partition":%s,"offset":{"lsn":%d}}`, partition, lsn), &e)
	return positions{partition: e}
}

func (c *cluster) runs() bool { return c.config != nil && (c.state == worker.Running || c.lingers > 0) }

// work publishes a change.
func (c *cluster) work() {
	if want := at(partition, c.published); c.runs() && !c.offsets.equal(want) {
		c.t.Errorf("%s runs from %v, want %v; the calls were %q", c.name, c.offsets, want, c.calls)
	} else if c.runs() {
		c.published++
		c.offsets = at(partition, c.published)
	}
}

func (c *cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	route := r.Method + " " + strings.Replace(r.URL.EscapedPath(), "/connectors/a%2Fb", "C", 1)
	c.calls = append(c.calls, c.name+" "+route)
	serve := func(w http.ResponseWriter) {
		if reply := c.answer(route, json.NewDecoder(r.Body)); reply == nil {
			w.WriteHeader(http.StatusNotFound)
		} else {
			_ = json.NewEncoder(w).Encode(reply)
		}
		if c.from.runs() && c.to.runs() {
			c.t.Errorf("both run after %q", c.calls)
		}
		c.work()
	}
	if c.strike != nil {
		if status := c.strike(len(c.calls), c.name+" "+route, serve); status != 0 {
			w.WriteHeader(status)
			return
		}
	}
	serve(w)
}

func (c *cluster) answer(route string, body *json.Decoder) any {
	var request struct {
		Config  map[string]string
		State   worker.State `json:"initial_state"`
		Offsets []restclient.Entry
	}
	_ = body.Decode(&request) // most calls have none
	if strings.Contains(route, " C") && c.config == nil {
		return nil
	}
	switch route {
	case "GET /":
		return restclient.Root{Version: c.version, Kafka: c.kafka}
	case "GET /connector-plugins":
		return []string{}
	case "GET /connectors":
		return []string{"a/b"}
	case "POST /connectors":
		c.config, c.state = request.Config, request.State
	case "GET C":
		return worker.ConnectorInfo{Config: c.config, Type: "source"}
	case "DELETE C":
		c.config = nil
	case "GET C/status":
		return c.status()
	case "PUT C/stop":
		if c.runs() {
			c.lingers = 2
		}
		c.state = worker.Stopped
	case "PUT C/resume":
		c.state = worker.Running
	case "PUT C/pause":
		c.state = worker.Paused
	case "GET C/offsets":
		return map[string]any{"offsets": c.offsets.replacing(nil)}
	case "PATCH C/offsets":
		maps.Copy(c.offsets, positionsOf(request.Offsets))
		maps.DeleteFunc(c.offsets, func(_ string, e restclient.Entry) bool { return e.Offset == nil })
	}
	return struct{}{}
}

func (c *cluster) status() worker.ConnectorStatus {
	status := worker.ConnectorStatus{Connector: worker.Status{State: string(c.state)}}
	if c.runs() {
		status.Tasks = []worker.TaskStatus{{Status: worker.Status{State: map[bool]string{false: "RUNNING", true: failed}[c.fails]}}}
	}
	c.lingers = max(0, c.lingers-1)
	return status
}

// expect wants the connector in a state on one cluster, with its offsets.
func (w *world) expect(c *cluster, state worker.State) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.config == nil || c.state != state || !c.offsets.equal(at(partition, w.published)) {
		w.t.Errorf("on %s it is %s at %v, want %s at %d; the calls were %q", c.name, c.state, c.offsets, state, w.published, w.calls)
	}
}
