package harness

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// defaultConnector is the name and topic prefix of a connector that a case does not name.
const defaultConnector = "shop"

// A step is one part of a case's file.
type step struct {
	verb, arg, body string
	action          action

	section string         // under which its output is recorded; empty if it has none
	keep    *regexp.Regexp // the lines of the output to record, beside the first; nil for all
	atLeast bool           // whether spoor may give further lines
}

func (s *step) String() string { return strings.TrimSpace(s.verb + " " + s.arg) }

func (s *step) connector() string { return cmp.Or(s.arg, defaultConnector) }

// A run is a case under way.
type run struct {
	*Case
	db    database
	sides []*side
}

type action func(testbed.T, *run, *step)

// actionFor returns what a verb does, or nil if it is unknown.
func actionFor(verb string) action {
	if isHTTPMethod(verb) {
		return onEachSide(call)
	}
	switch verb {
	case "sql":
		return func(t testbed.T, r *run, st *step) { r.db.exec(t, st.arg, splitStatements(st.body)) }
	case "query":
		return onEachSide(query)
	case "submit":
		return onEachSide(submit)
	case "create":
		return onEachSide(submit, awaitState("RUNNING"))
	case "reconfigure":
		return onEachSide(put("stop"), awaitState("STOPPED"), reconfigure, put("resume"), awaitState("RUNNING"))
	case "pause":
		return onEachSide(put("pause"), awaitState("PAUSED"))
	case "stop":
		return onEachSide(put("stop"), awaitState("STOPPED"))
	case "resume":
		return onEachSide(put("resume"), awaitState("RUNNING"))
	case "expect":
		return onEachSide(expect)
	case "await":
		return onEachSide(await)
	case "produce":
		return onEachSide(produce)
	case "restart-worker":
		return onEachSide(func(t testbed.T, _ *run, s *side, _ *step) { s.restartWorker(t) })
	case "internal-topics":
		return onEachSide(func(t testbed.T, _ *run, s *side, st *step) { s.note(t, st, s.storageLines(t)) })
	}
	return nil
}

func isHTTPMethod(verb string) bool {
	switch verb {
	case http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
		return true
	}
	return false
}

type sideAction func(testbed.T, *run, *side, *step)

func onEachSide(actions ...sideAction) action {
	return func(t testbed.T, r *run, st *step) {
		for _, s := range r.sides {
			for _, act := range actions {
				act(t, r, s, st)
			}
		}
	}
}

// call makes a REST call. Its argument is a path and perhaps a content type.
func call(t testbed.T, _ *run, s *side, st *step) {
	path, contentType, _ := strings.Cut(st.arg, " ")
	var body any
	if text := strings.Join(contentLines(st.body), "\n"); text != "" || contentType != "" {
		body = testbed.Text{ContentType: cmp.Or(contentType, "application/json"), Body: s.expand(t, text)}
	}
	s.note(t, st, replyLines(s.worker.CallSettled(t, st.verb, path, body)))
}

func query(t testbed.T, r *run, s *side, st *step) {
	s.note(t, st, r.db.query(t, s.expand(t, strings.Join(contentLines(st.body), "\n"))))
}

func submit(t testbed.T, r *run, s *side, st *step) {
	config := applySettings(s.defaultConfig(t, st.connector()), s.expand(t, r.config+st.body))
	s.worker.Create(t, st.connector(), config)
}

func reconfigure(t testbed.T, _ *run, s *side, st *step) {
	config := applySettings(s.config(t, st.connector()), s.expand(t, st.body))
	s.worker.Do(t, http.MethodPut, connectorPath(st.connector())+"/config", config)
}

func put(route string) sideAction {
	return func(t testbed.T, _ *run, s *side, st *step) {
		s.worker.Do(t, http.MethodPut, connectorPath(st.connector())+"/"+route, nil)
	}
}

func awaitState(state string) sideAction {
	return func(t testbed.T, _ *run, s *side, st *step) { s.awaitState(t, st.connector(), state) }
}

// expect waits for a state. Its argument is the state and perhaps a connector.
func expect(t testbed.T, _ *run, s *side, st *step) {
	state, name, _ := strings.Cut(st.arg, " ")
	s.awaitState(t, cmp.Or(name, defaultConnector), state)
}

// await waits for records. Its argument is a pattern, perhaps after a count;
// without one, it wants a match for each connector.
func await(t testbed.T, _ *run, s *side, st *step) {
	first, text, _ := strings.Cut(st.arg, " ")
	n, err := strconv.Atoi(first)
	if err != nil || text == "" {
		n, text = len(s.connectors(t)), st.arg
	}
	pattern, err := regexp.Compile(text)
	testbed.Must(t, err)
	s.awaitRecords(t, n, pattern)
}
