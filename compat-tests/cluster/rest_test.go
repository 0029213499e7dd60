package cluster

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestRequests(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.join(3)
	r.capture("a", "b", "c")
	r.settle()
	for _, part := range []struct {
		name string
		test func(*rig)
	}{
		{"any worker answers every route", everyRoute},
		{"restarts reach the owner", restarts},
		{"internal calls need a signature", signatures},
		{"simultaneous changes leave one config", simultaneousChanges},
	} {
		t.Run(part.name, func(sub *testing.T) {
			defer func() { r.T = t }()
			r.T = sub
			part.test(r)
			r.settle()
		})
	}
	// A row that is written before a snapshot is taken again comes in that, and in the stream.
	r.expectEachRowOnce()
	r.insert()
	r.expectEachRowOnce()
}

func (r *rig) expect(w *testbed.Worker, method, path string, body any, status int, parts ...string) testbed.Reply {
	r.Helper()
	reply := w.CallSettled(r, method, path, body)
	if err := testbed.Mentions(string(reply.Body), parts...); err != nil || reply.Status != status {
		r.Fatalf("%s %s%s gives %s, want %d and %q", method, w.URL, path, reply, status, parts)
	}
	return reply
}

// everyRoute takes a connector through its life on each worker, and reads the effect
// of each change from the next.
func everyRoute(r *rig) {
	const get, put, post, patch = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodPatch
	for i, w := range r.workers {
		name, next := fmt.Sprint("guest", i), r.workers[(i+1)%len(r.workers)]
		path, config := "/connectors/"+name, r.config(name)
		for route, part := range map[string]string{
			"/": "kafka_cluster_id", "/health": "healthy", "/metrics": "spoor_worker_healthy 1", "/cluster": idOf(next),
			"/connector-plugins": "PostgresConnector", "/connector-plugins/PostgresConnector/config": "slot.name",
			"/admin/loggers": "root", "/admin/loggers/root": "INFO",
		} {
			r.expect(w, get, route, nil, http.StatusOK, part)
		}
		r.expect(w, put, "/admin/loggers/root?scope=cluster", settings{"level": "INFO"}, http.StatusNoContent)
		r.expect(w, put, "/connector-plugins/PostgresConnector/config/validate", with(config, "name", name), http.StatusOK, `"error_count":0`)

		create := map[string]any{"name": name, "config": config}
		if location := r.expect(w, post, "/connectors", create, http.StatusCreated).Header.Get("Location"); location != w.URL+path {
			r.Errorf("%s says that the connector is at %s", w.URL, location)
		}
		r.expect(next, post, "/connectors", create, http.StatusConflict, "already exists")
		r.expect(w, put, path+"/config", with(config, "slot.name", "Not Valid"), http.StatusBadRequest, "slot")
		r.expect(w, put, path+"/config", with(config, "note", "put"), http.StatusOK)
		r.expect(next, get, path, nil, http.StatusOK, `"note":"put"`)
		r.expect(w, patch, path+"/config", settings{"note": "patched"}, http.StatusOK)
		r.expect(next, get, path+"/config", nil, http.StatusOK, `"note":"patched"`)
		r.awaitReply(w, path+"/tasks", `"note":"patched"`)
		r.awaitReply(w, path+"/tasks/0/status", "RUNNING")
		r.awaitReply(w, path+"/topics", r.topic(name))
		r.awaitReply(w, path+"/offsets", `"lsn":`)
		r.expect(w, get, "/connectors?expand=info&expand=status", nil, http.StatusOK, name, `"a":`, `"b":`, `"c":`)

		r.expect(w, put, path+"/pause", nil, http.StatusAccepted)
		next.AwaitState(r, name, "PAUSED")
		r.expect(w, put, path+"/resume", nil, http.StatusAccepted)
		next.AwaitState(r, name, "RUNNING")
		r.expect(w, post, path+"/restart?includeTasks=true", nil, http.StatusAccepted, "RESTARTING")
		r.expect(w, put, path+"/stop", nil, http.StatusNoContent)
		next.AwaitState(r, name, "STOPPED")

		r.expect(w, put, path+"/topics/reset", nil, http.StatusAccepted)
		r.awaitReply(next, path+"/topics", `"topics":[]`)
		stored := string(r.expect(w, get, path+"/offsets", nil, http.StatusOK).Body)
		r.expect(w, http.MethodDelete, path+"/offsets", nil, http.StatusOK)
		r.expect(next, get, path+"/offsets", nil, http.StatusOK, `"offsets":[]`)
		r.expect(w, patch, path+"/offsets", stored, http.StatusOK)
		r.expect(next, get, path+"/offsets", nil, http.StatusOK, `"lsn":`)
		r.expect(w, http.MethodDelete, path, nil, http.StatusNoContent)
		r.expect(next, get, path+"/status", nil, http.StatusNotFound)
		r.expect(next, http.MethodDelete, path, nil, http.StatusNotFound)
	}
}

func with(config settings, key, value string) settings {
	config = maps.Clone(config)
	config[key] = value
	return config
}

func (r *rig) awaitReply(w *testbed.Worker, path string, parts ...string) {
	r.Helper()
	testbed.Eventually(r, func() error { return testbed.Mentions(w.Call(r, http.MethodGet, path, nil).String(), parts...) })
}

// restarts takes two hops for a task that neither the leader nor the asked worker has.
func restarts(r *rig) {
	layout := r.settle()
	for _, w := range r.live(r.worker(layout.Leader)) {
		for name, id := range layout.TaskOwners() {
			owner := r.worker(id)
			before := len(logged(owner, "Starting the task", name))
			r.expect(w, http.MethodPost, "/connectors/"+name+"/restart", nil, http.StatusNoContent)
			r.expect(w, http.MethodPost, "/connectors/"+name+"/tasks/0/restart", nil, http.StatusNoContent)
			testbed.Eventually(r, func() error {
				if len(logged(owner, "Starting the task", name)) == before {
					return fmt.Errorf("%s has not restarted the task of %s", id, name)
				}
				return nil
			})
		}
		r.expect(w, http.MethodPost, "/connectors/a/tasks/1/restart", nil, http.StatusNotFound)
	}
}

func signatures(r *rig) {
	var session struct{ Key []byte }
	for _, record := range r.kafka.Read(r, r.properties["config.storage.topic"]) {
		if string(record.Key) == "session-key" {
			r.Must(json.Unmarshal(record.Value, &session))
		}
	}
	sign := func(key []byte, body string) string {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(body))
		return base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	const algorithm, invalid = "HmacSHA256", "Internal request contained invalid signature"
	before := r.kafka.Count(r, r.properties["config.storage.topic"])
	for _, w := range r.workers {
		for _, call := range [][3]string{
			{http.MethodPost, "/connectors/a/tasks?revision=1", `[{"note":"unsigned"}]`},
			{http.MethodPut, "/connectors/a/fence", ""},
			{http.MethodPut, "/cluster/connectors", `{"name":"unsigned","config":{}}`},
		} {
			body := call[2]
			for _, c := range [][3]string{
				{"", "", "400 .*Internal request missing required signature"},
				{sign(session.Key, body), "", "400 .*missing required signature"},
				{"not Base64", algorithm, "400 .*Base64"},
				{sign(session.Key, body), "HmacSHA1", "400 .*does not support the 'HmacSHA1'"},
				{sign([]byte("another cluster's key"), body), algorithm, "403 .*" + invalid},
				{sign(session.Key, body+" "), algorithm, "403 .*" + invalid},
			} {
				got := r.signed(call[0], w.URL+call[1], body, c[0], c[1])
				if status, text, _ := strings.Cut(c[2], ".*"); !strings.HasPrefix(got, status) || !strings.Contains(got, text) {
					r.Errorf("%s %s signed with %q gives %s, want %s", call[0], call[1], c[:2], got, c[2])
				}
			}
		}
	}
	if now := r.kafka.Count(r, r.properties["config.storage.topic"]); now != before {
		r.Errorf("refused calls have written %d records to the config topic", now-before)
	}
	for _, w := range r.workers {
		if got := r.signed(http.MethodPut, w.URL+"/connectors/a/fence", "", sign(session.Key, ""), algorithm); got != "204 " {
			r.Errorf("a call that is signed with the session key gives %s", got)
		}
	}
}

// signed returns the status and the body of the reply.
func (r *rig) signed(method, url, body, signature, algorithm string) string {
	r.Helper()
	request, err := http.NewRequestWithContext(r.Context(), method, url, strings.NewReader(body))
	r.Must(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Connect-Authorization", signature)
	request.Header.Set("X-Connect-Request-Signature-Algorithm", algorithm)
	response, err := http.DefaultClient.Do(request)
	r.Must(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	r.Must(err)
	return fmt.Sprintf("%d %s", response.StatusCode, text)
}

// atOnce makes a call through every worker at the same moment, and returns the statuses.
func (r *rig) atOnce(method, path string, body func(worker int) any) []int {
	statuses := make([]int, len(r.workers))
	var calls sync.WaitGroup
	for i, w := range r.workers {
		calls.Go(func() { statuses[i] = w.CallSettled(r, method, path, body(i)).Status })
	}
	calls.Wait()
	return statuses
}

func simultaneousChanges(r *rig) {
	const path, ok = "/connectors/twin/config", http.StatusOK
	version := func(round string, worker int) settings {
		text := fmt.Sprint(round, worker)
		return with(with(r.config("twin"), "note.1", text), "note.2", text)
	}
	created := r.atOnce(http.MethodPost, "/connectors", func(i int) any { return map[string]any{"name": "twin", "config": version("post", i)} })
	if !slices.Equal(slices.Sorted(slices.Values(created)), []int{http.StatusCreated, http.StatusConflict, http.StatusConflict}) {
		r.Fatalf("three creations of one name give %v", created)
	}
	r.connectors = append(r.connectors, "twin")
	if got, winner := r.agreedConfig("twin")["note.1"], slices.Index(created, http.StatusCreated); got != fmt.Sprint("post", winner) {
		r.Errorf("worker %d has created the connector, and its config is that of %s", winner, got)
	}

	put := r.atOnce(http.MethodPut, path, func(i int) any { return version("put", i) })
	if config := r.agreedConfig("twin"); !slices.Equal(put, []int{ok, ok, ok}) || config["note.1"] != config["note.2"] || !strings.HasPrefix(config["note.1"], "put") {
		r.Errorf("three replacements give %v, and leave %v", put, config)
	}

	patched := r.atOnce(http.MethodPatch, path, func(i int) any { return settings{fmt.Sprint("note.of.", i): "set"} })
	config := r.agreedConfig("twin")
	for i, status := range patched {
		if status != ok || config[fmt.Sprint("note.of.", i)] != "set" {
			r.Errorf("the patch through worker %d gives %d, and leaves %v", i, status, config)
		}
	}
}

// agreedConfig expects all workers to give one config at once, and waits for the task to have it.
func (r *rig) agreedConfig(connector string) (agreed settings) {
	r.Helper()
	for _, w := range r.workers {
		var config settings
		if w.Do(r, http.MethodGet, "/connectors/"+connector+"/config", nil).Decode(r, &config); agreed != nil && !maps.Equal(config, agreed) {
			r.Fatalf("one worker has %v, and another %v", agreed, config)
		}
		agreed = config
	}
	var notes []string
	for key, value := range agreed {
		if strings.HasPrefix(key, "note") {
			notes = append(notes, fmt.Sprintf("%q:%q", key, value))
		}
	}
	r.awaitReply(r.workers[0], "/connectors/"+connector+"/tasks", notes...)
	return agreed
}
