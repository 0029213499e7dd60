package harness

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// storageLines renders the worker's three topics as compaction would leave them:
// the last record of each key. How many came before depends on timing.
func (s *side) storageLines(t testbed.T) (lines []string) {
	t.Helper()
	// spoor shows its own statuses before the topic has them.
	testbed.Eventually(t, func() error {
		var shown map[string]struct{ Status testbed.Status }
		s.worker.Do(t, http.MethodGet, "/connectors?expand=status", nil).Decode(t, &shown)
		var want, got []string
		for _, c := range shown {
			for _, part := range append(c.Status.Tasks, c.Status.Connector) {
				want = append(want, part.State)
			}
		}
		lines = s.lastRecords(t)
		for _, line := range lines {
			if state := storedState.FindStringSubmatch(line); state != nil {
				got = append(got, state[1])
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("the status topic has %v, and the worker shows %v", got, want)
		}
		return nil
	})
	return lines
}

var storedState = regexp.MustCompile(`^status .*"state":"(\w+)"`)

func (s *side) lastRecords(t testbed.T) (lines []string) {
	t.Helper()
	for _, kind := range []string{"config", "offset", "status"} {
		tp := s.readTopics(t, s.properties[kind+".storage.topic"])[0]
		last := map[string]string{}
		for _, r := range tp.records {
			value := printable(r.Value)
			if parsed, ok := parseJSON(r.Value); ok {
				value = formatJSON(maskJSON(parsed))
			}
			last[fmt.Sprintf("%s partition %d: %s", kind, r.Partition, printable(r.Key))] = value
		}
		var entries []string
		for key, value := range last {
			// The key that signs calls between workers is random, and written when the leader sees fit.
			if !strings.HasSuffix(key, ": session-key") {
				entries = append(entries, key+" "+value)
			}
		}
		slices.Sort(entries)
		lines = append(append(lines, kind+" "+tp.heading()), entries...)
	}
	return lines
}
