package harness

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// awaitLimit is short of the testbed's patience, because a connector that lacks a
// feature makes many cases wait in vain.
const awaitLimit = 30 * time.Second

// A side is one implementation's part in one run of a case.
type side struct {
	implementation testbed.Implementation
	kafka          *testbed.Kafka
	worker         *testbed.Worker
	properties     map[string]string
	db             database
	history        bool
	transcript     *Transcript
}

// tag keeps the slots, publications and users of two sides apart.
func (s *side) tag() string { return "for_" + strings.ToLower(s.implementation.String()) }

// defaultConfig is what a connector has unless its case says otherwise.
func (s *side) defaultConfig(t testbed.T, name string) map[string]string {
	t.Helper()
	config := s.db.config(t, s.kafka, name, s.tag()+"_"+strings.ReplaceAll(name, "-", "_"))
	config["topic.prefix"], config["poll.interval.ms"] = name, "10"
	return config
}

// expand fills in the variables of a case.
func (s *side) expand(t testbed.T, text string) string {
	t.Helper()
	if strings.Contains(text, "${CONFIG}") {
		text = strings.ReplaceAll(text, "${CONFIG}", strings.Trim(formatJSON(s.defaultConfig(t, defaultConnector)), "{}"))
	}
	return strings.NewReplacer("${SIDE}", s.tag(), "${KAFKA}", s.kafka.BootstrapServers()).Replace(s.db.expand(t, text))
}

// note adds a step's output to the transcript, with names for what differs between sides and runs.
func (s *side) note(t testbed.T, st *step, output []string) {
	t.Helper()
	mask := s.db.masker(t)
	unexpand := strings.NewReplacer(
		strings.TrimPrefix(s.worker.URL, "http://"), "${WORKER}",
		`"`+strconv.Itoa(s.db.port())+`"`, `"${PORT}"`,
		":"+strconv.Itoa(s.db.port()), ":${PORT}",
		s.kafka.BootstrapServers(), "${KAFKA}",
		s.tag(), "${SIDE}",
	)
	var lines []string
	for i, line := range output {
		if i == 0 || st.keep == nil || st.keep.MatchString(line) {
			lines = append(lines, unexpand.Replace(mask(line)))
		}
	}
	s.transcript.add(st.section, lines)
}

func connectorPath(name string) string { return "/connectors/" + url.PathEscape(name) }

func (s *side) connectors(t testbed.T) (names []string) {
	t.Helper()
	s.worker.Do(t, http.MethodGet, "/connectors", nil).Decode(t, &names)
	return names
}

func (s *side) config(t testbed.T, name string) (config map[string]string) {
	t.Helper()
	s.worker.Do(t, http.MethodGet, connectorPath(name)+"/config", nil).Decode(t, &config)
	return config
}

func (s *side) restartWorker(t testbed.T) {
	t.Helper()
	var configs []map[string]string
	for _, name := range s.connectors(t) {
		configs = append(configs, s.config(t, name))
	}
	s.worker.Stop(t)
	for _, config := range configs {
		s.db.release(t, config)
	}
	s.worker.Start(t)
}

// awaitState waits for a connector's state. RUNNING includes that its snapshot is
// taken and it streams, and STOPPED that it has let go of the log.
func (s *side) awaitState(t testbed.T, name, state string) {
	t.Helper()
	if state == "GONE" {
		s.awaitGone(t, name)
		return
	}
	config := s.config(t, name)

	if state == "RUNNING" && config["snapshot.mode"] != "initial_only" {
		testbed.Eventually(t, func() error {
			s.mustNotFail(t, name)
			if !s.db.streaming(t, config) {
				return fmt.Errorf("%s does not stream for %s", s.implementation, name)
			}
			return nil
		})
	}
	s.worker.AwaitState(t, name, state)
	if state == "STOPPED" {
		s.db.release(t, config)
	}
}

func (s *side) awaitGone(t testbed.T, name string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		for _, path := range []string{connectorPath(name), connectorPath(name) + "/status"} {
			if reply := s.worker.Call(t, http.MethodGet, path, nil); reply.Status != http.StatusNotFound {
				return fmt.Errorf("GET %s: %s", path, reply)
			}
		}
		return nil
	})
}

func (s *side) mustNotFail(t testbed.T, name string) {
	t.Helper()
	if trace, failed := s.worker.Status(t, name).Failure(); failed {
		t.Fatalf("%s: connector %s has failed: %s", s.implementation, name, trace)
	}
}

// awaitRecords waits until n records match a pattern, as "topic key value".
func (s *side) awaitRecords(t testbed.T, n int, pattern *regexp.Regexp) {
	t.Helper()
	testbed.EventuallyWithin(t, awaitLimit, func() error {
		matches, sizes := 0, map[string]int{}
		s.kafka.Scan(t, func(r *kgo.Record) {
			sizes[r.Topic]++
			if pattern.MatchString(r.Topic + " " + printable(r.Key) + " " + printable(r.Value)) {
				matches++
			}
		}, s.dataTopics(t)...)
		if matches >= n {
			return nil
		}
		for _, name := range s.connectors(t) {
			s.mustNotFail(t, name)
		}
		return fmt.Errorf("%s: %d records match, want %d; records by topic: %v", s.implementation, matches, n, sizes)
	})
}

func (s *side) stopAll(t testbed.T) {
	t.Helper()
	names := s.connectors(t)
	for _, name := range names {
		s.worker.Do(t, http.MethodPut, connectorPath(name)+"/stop", nil)
	}
	for _, name := range names {
		s.awaitState(t, name, "STOPPED")
	}
}

// forgetAll leaves the worker as if it had never had a connector.
func (s *side) forgetAll(t testbed.T) {
	t.Helper()
	if t.Failed() {
		s.stopAll(t)
	}
	for _, name := range s.connectors(t) {
		s.worker.Do(t, http.MethodDelete, connectorPath(name)+"/offsets", nil)
		s.worker.Do(t, http.MethodDelete, connectorPath(name), nil)
		s.awaitGone(t, name)
	}
}
