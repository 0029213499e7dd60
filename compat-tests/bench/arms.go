package main

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// An arm is a worker and its tuning.
type arm struct {
	name           string
	implementation testbed.Implementation
	jvmFlags       []string
	// properties are its worker's, and tuning its connectors'.
	properties, tuning settings
	// forDelay is laid over tuning where delay is measured.
	forDelay    settings
	exactlyOnce bool
	// topicSuffix is what its transforms add to the name of the table's topic.
	topicSuffix string
	// asJSON, if set, turns a record into what the checker reads.
	asJSON func(*kgo.Record)
}

func (a arm) String() string { return a.name }

const (
	spoorArm        = "spoor"
	spoorOnceArm    = "spoor-once"
	spoorSnappyArm  = "spoor-snappy"
	mirrorArm       = "mirrormaker"
	debeziumArm     = "debezium"
	debeziumOnceArm = "debezium-once"
)

// onceShare is the part of its at-least-once rate that spoor must keep exactly once.
const onceShare = 0.9

// The fastest setup of Debezium that we know. Larger batches and queues were slower.
var (
	debeziumFlags  = []string{"-Xmx1g", "-XX:+UseParallelGC"}
	debeziumTuning = settings{
		"poll.interval.ms":                   "5",
		"producer.override.compression.type": "lz4",
		"producer.override.batch.size":       "524288",
		"producer.override.linger.ms":        "10",
	}
	debeziumForDelay = settings{"poll.interval.ms": "1", "producer.override.linger.ms": "0"}
)

var arms = []arm{
	{name: spoorArm, implementation: testbed.Spoor},
	{name: spoorOnceArm, implementation: testbed.Spoor, exactlyOnce: true},
	{name: debeziumArm, implementation: testbed.Connect, jvmFlags: debeziumFlags, tuning: debeziumTuning, forDelay: debeziumForDelay},
	{
		name: debeziumOnceArm, implementation: testbed.Connect, jvmFlags: debeziumFlags, tuning: debeziumTuning, forDelay: debeziumForDelay,
		exactlyOnce: true,
	},
}

// extraArms run only when they are named.
var extraArms = []arm{
	{name: spoorSnappyArm, implementation: testbed.Spoor, tuning: settings{"producer.override.compression.type": "snappy"}},
}

// armsAmong returns those of the chosen arms that have one of the names.
func (o options) armsAmong(names ...string) []arm {
	return slices.DeleteFunc(slices.Clone(o.arms), func(a arm) bool { return !slices.Contains(names, a.name) })
}

// A pair is two arms that are set against each other.
type pair struct{ ours, theirs string }

func (p pair) String() string { return p.ours + " to " + p.theirs }

// pairsIn returns the pairs of which both have run.
func pairsIn[R any](results map[string][]R) []pair {
	all := []pair{{spoorArm, debeziumArm}, {spoorOnceArm, debeziumOnceArm}, {spoorSnappyArm, debeziumArm}, {spoorArm, mirrorArm}}
	return slices.DeleteFunc(all, func(p pair) bool { return results[p.ours] == nil || results[p.theirs] == nil })
}

// readers are the same for all arms, and one for each core of the machine that the targets were set on.
var readers = settings{"snapshot.max.threads": "2"}

// converters are the same for all arms.
var converters = settings{
	"key.converter":                  "org.apache.kafka.connect.json.JsonConverter",
	"key.converter.schemas.enable":   "false",
	"value.converter":                "org.apache.kafka.connect.json.JsonConverter",
	"value.converter.schemas.enable": "false",
}

// findJava prefers Java 25, on which Debezium is at its fastest.
func findJava() string {
	for _, pattern := range []string{"/usr/lib/jvm/*-25*/bin/java", "/opt/java/*25*/bin/java"} {
		if found, _ := filepath.Glob(pattern); found != nil { // the patterns are well formed
			return found[0]
		}
	}
	return "java"
}

func javaVersion(t testbed.T, java string) string {
	out, err := exec.Command(java, "--version").Output()
	if err != nil {
		t.Fatalf("%s --version: %v", java, err)
	}
	version, _, _ := strings.Cut(string(out), "\n")
	return version
}
