package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
)

// A Reply is a worker's answer to a REST call.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r Reply) String() string { return fmt.Sprintf("%d %s", r.Status, r.Body) }

// Decode unmarshals the body into v.
func (r Reply) Decode(t T, v any) {
	t.Helper()
	must(t, json.Unmarshal(r.Body, v), "decode "+r.String())
}

// Text is a request body that is sent as it is, under a content type of its own.
type Text struct{ ContentType, Body string }

// No connection is kept, since it would be dead after a restart of the worker.
var restClient = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Try makes a REST call. The body is nil, a [Text], a string of JSON, or a value
// to marshal. The error is nil whenever the worker answered.
func (w *Worker) Try(method, path string, body any) (Reply, error) {
	contentType, content := "application/json", []byte(nil)
	switch body := body.(type) {
	case nil:
	case Text:
		contentType, content = body.ContentType, []byte(body.Body)
	case string:
		content = []byte(body)
	default:
		var err error
		if content, err = json.Marshal(body); err != nil {
			return Reply{}, err
		}
	}
	request, err := http.NewRequest(method, w.URL+path, bytes.NewReader(content))
	if err != nil {
		return Reply{}, err
	}
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := restClient.Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	return Reply{response.StatusCode, response.Header, content}, err
}

// Call is [Worker.Try] that fails the test if the worker does not answer.
func (w *Worker) Call(t T, method, path string, body any) Reply {
	t.Helper()
	reply, err := w.Try(method, path, body)
	must(t, err, method+" "+path)
	return reply
}

// Do makes a call that must succeed. It repeats one that a rebalance got in the way of.
func (w *Worker) Do(t T, method, path string, body any) Reply {
	t.Helper()
	reply := w.CallSettled(t, method, path, body)
	if reply.Status >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s", method, path, reply)
	}
	return reply
}

// CallSettled is [Worker.Call] that repeats a call which a rebalance got in the way of.
func (w *Worker) CallSettled(t T, method, path string, body any) (reply Reply) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		reply = w.Call(t, method, path, body)
		// Only the text tells these from a name that is taken or a real failure.
		conflict := reply.Status == http.StatusConflict || reply.Status == http.StatusInternalServerError
		if conflict && (bytes.Contains(reply.Body, []byte("rebalance")) || bytes.Contains(reply.Body, []byte("momentarily"))) {
			return fmt.Errorf("%s %s: %s", method, path, reply)
		}
		return nil
	})
	return reply
}

type createRequest struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
}

// Create creates a connector, and does not wait for it to start.
func (w *Worker) Create(t T, name string, config map[string]string) {
	t.Helper()
	w.Do(t, http.MethodPost, "/connectors", createRequest{name, config})
}

// A Status is what a worker reports of a connector and its tasks.
type Status struct {
	Connector State
	Tasks     []State
}

// A State is the status of a connector or of one task.
type State struct {
	State    string
	WorkerID string `json:"worker_id"`
	Trace    string
}

// Failure returns the trace of the first part that has failed, if one has.
func (s Status) Failure() (trace string, failed bool) {
	for _, part := range append([]State{s.Connector}, s.Tasks...) {
		if part.State == "FAILED" {
			return part.Trace, true
		}
	}
	return "", false
}

// is reports whether the connector as a whole has reached a state.
func (s Status) is(state string) bool {
	switch state {
	case "FAILED":
		_, failed := s.Failure()
		return failed
	case "STOPPED":
		return s.Connector.State == state && len(s.Tasks) == 0
	default:
		differs := func(task State) bool { return task.State != state }
		hasTasks := len(s.Tasks) > 0 || state == "PAUSED" // one that was created paused has none
		return s.Connector.State == state && hasTasks && !slices.ContainsFunc(s.Tasks, differs)
	}
}

// Status returns a connector's status, which is empty if it has none yet.
func (w *Worker) Status(t T, name string) (status Status) {
	t.Helper()
	if reply := w.Call(t, http.MethodGet, "/connectors/"+url.PathEscape(name)+"/status", nil); reply.Status == http.StatusOK {
		reply.Decode(t, &status)
	}
	return status
}

// AwaitState waits for a state. RUNNING and PAUSED must hold for the connector
// and all its tasks, STOPPED means that no task is left, and FAILED needs only
// one part to have failed.
func (w *Worker) AwaitState(t T, name, state string) (status Status) {
	t.Helper()
	w.eventually(t, func() error {
		t.Helper()
		if status = w.Status(t, name); !status.is(state) {
			return fmt.Errorf("connector %s is not %s: %+v", name, state, status)
		}
		return nil
	})
	return status
}
