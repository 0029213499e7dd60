package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A topic is what a connector left in one Kafka topic.
type topic struct {
	name       string
	partitions int
	settings   []string // key=value, for those that differ from the broker's
	records    []*kgo.Record
}

// dataTopics returns the names of the topics that are neither the worker's own
// nor spoor's trail, for which Connect has no counterpart. Schema histories are
// long, and count only if the case asks.
func (s *side) dataTopics(t testbed.T) []string {
	t.Helper()
	return slices.DeleteFunc(s.kafka.Topics(t), func(name string) bool {
		return strings.HasPrefix(name, "connect_") || strings.HasPrefix(name, "__spoor-") || !s.history && strings.HasPrefix(name, historyPrefix)
	})
}

func (s *side) readTopics(t testbed.T, names ...string) (topics []topic) {
	t.Helper()
	if len(names) == 0 {
		return nil
	}
	admin := s.kafka.Admin(t)
	details, err := admin.ListTopics(context.Background(), names...)
	testbed.Must(t, err)
	configs, err := admin.DescribeTopicConfigs(context.Background(), names...)
	testbed.Must(t, err)
	records := map[string][]*kgo.Record{}
	for _, r := range s.kafka.Read(t, names...) {
		records[r.Topic] = append(records[r.Topic], r)
	}

	for _, name := range names {
		config, err := configs.On(name, nil)
		testbed.Must(t, cmp.Or(err, config.Err, details[name].Err))
		var settings []string
		for _, c := range config.Configs {
			if c.Source == kmsg.ConfigSourceDynamicTopicConfig {
				settings = append(settings, c.Key+"="+c.MaybeValue())
			}
		}
		slices.Sort(settings)
		topics = append(topics, topic{name, len(details[name].Partitions), settings, records[name]})
	}
	return topics
}

func (tp topic) heading() string {
	return strings.Join(append([]string{fmt.Sprint("partitions=", tp.partitions)}, tp.settings...), " ")
}

// addTopics adds a section for each topic, and then one for each schema.
func (tr *Transcript) addTopics(topics []topic, distinct []*regexp.Regexp, mask func(string) string) {
	schemas := newSchemaTable()
	events := map[*kgo.Record]*event{}
	var all []*event
	for _, tp := range topics {
		for _, r := range tp.records {
			e := newEvent(r, schemas)
			e.ranked = !matchesAny(distinct, tp.name)
			for _, text := range e.parts() {
				*text = mask(*text)
			}
			events[r], all = e, append(all, e)
		}
	}
	tr.positions = maskEvents(all)
	// Only after masking do repeated records look alike, and can unplaced ones be sorted.
	for _, tp := range topics {
		tr.add("topic "+tp.name, tp.lines(events, matchesAny(distinct, tp.name)))
	}
	tr.sections = append(tr.sections, schemas.sections...)
}

func newEvent(r *kgo.Record, schemas *schemaTable) *event {
	var headers []string
	for _, h := range r.Headers {
		headers = append(headers, h.Key+"="+schemas.extract(printable(h.Value)))
	}
	value := r.Value
	// Debezium indents these, which means nothing to its reader.
	if compact := new(bytes.Buffer); strings.HasPrefix(r.Topic, historyPrefix) && json.Compact(compact, value) == nil {
		value = compact.Bytes()
	}
	return &event{
		headers: cmp.Or(strings.Join(headers, " | "), "<none>"),
		key:     schemas.extract(printable(r.Key)),
		value:   schemas.extract(printable(value)),
	}
}

// lines lists the topic's events by partition. A line of headers holds until the next.
func (tp topic) lines(events map[*kgo.Record]*event, distinct bool) []string {
	partitions := make([][]event, tp.partitions)
	var unplaced []event // a producer may put a record with no key anywhere
	for _, r := range tp.records {
		if r.Key == nil && tp.partitions > 1 {
			unplaced = append(unplaced, *events[r])
		} else if !distinct || !slices.Contains(partitions[r.Partition], *events[r]) {
			partitions[r.Partition] = append(partitions[r.Partition], *events[r])
		}
	}
	slices.SortFunc(unplaced, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.value, b.value), cmp.Compare(a.headers, b.headers))
	})

	lines, headers := []string{tp.heading()}, ""
	for i, list := range append(partitions, unplaced) {
		if len(list) > 0 && i == tp.partitions {
			lines = append(lines, "any partition")
		} else if len(list) > 0 && tp.partitions > 1 {
			lines = append(lines, fmt.Sprint("partition ", i))
		}
		for _, e := range list {
			if e.headers != headers {
				headers = e.headers
				lines = append(lines, "headers "+headers)
			}
			lines = append(lines, "key   "+e.key, "value "+e.value)
		}
	}
	return lines
}

func matchesAny(patterns []*regexp.Regexp, text string) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(text) })
}
