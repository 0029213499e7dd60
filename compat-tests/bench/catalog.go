package main

import (
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A workload is what the workers are given to read.
type workload struct {
	name, description string
	rows              int64
	perTransaction    int64
	// mysql has the rows written there, and not to PostgreSQL.
	mysql bool
	// snapshot has the rows read from the table, by a new connector in each run.
	snapshot bool
	// study, if set, measures something other than the rate.
	study func(*bench, testbed.T, workload)
	// target is what spoor must reach. A zero in it asks for nothing.
	target ratios
}

func (w workload) String() string { return w.name }

// ratios say how many times better spoor is: faster, and lower in CPU and memory.
type ratios struct{ rate, cpu, memory float64 }

var workloads = []workload{
	{
		name: "bulk", description: "PostgreSQL, 1,000 rows a transaction",
		rows: 750_000, perTransaction: 1000, target: ratios{rate: 1.2, cpu: 4, memory: 8},
	},
	{
		name: "one-row", description: "PostgreSQL, one row a transaction",
		rows: 400_000, perTransaction: 1, target: ratios{rate: 1.2, cpu: 4, memory: 8},
	},
	{
		name: "snapshot", description: "PostgreSQL, initial snapshot",
		rows: 1_000_000, perTransaction: 100_000, snapshot: true, target: ratios{rate: 4, cpu: 5},
	},
	{
		name: "delay", description: "from commit to a consumer that reads committed, at 1,000 transactions/s",
		rows: 6000, study: (*bench).delay,
	},
	{
		name: "handover", description: "from the signal to a task's worker until another delivers",
		study: (*bench).handover,
	},
	{
		name: "trail-bulk", description: "the trail of 12 partitions with lz4, 1,000 rows a transaction",
		rows: 500_000, perTransaction: 1000, study: (*bench).trail,
	},
	{
		name: "trail-one-row", description: "the trail of 12 partitions with lz4, one row a transaction",
		rows: 200_000, perTransaction: 1, study: (*bench).trail,
	},
	{
		name: "transforms", description: "PostgreSQL, 1,000 rows a transaction, through ExtractNewRecordState and RegexRouter",
		rows: 500_000, perTransaction: 1000, study: (*bench).transforms,
	},
	{
		name: "processors", description: "PostgreSQL, 1,000 rows a transaction, through processors",
		rows: 200_000, perTransaction: 1000, study: (*bench).processors,
	},
	{
		name: "avro", description: "PostgreSQL, 1,000 rows a transaction, in Avro",
		rows: 500_000, perTransaction: 1000, study: (*bench).avro,
	},
	{
		name: "replicator", description: "one partition with lz4, copied from another cluster",
		rows: 1_500_000, study: (*bench).replicator, target: ratios{rate: 1, cpu: 3},
	},
	{
		name: "mysql-bulk", description: "MySQL, 1,000 rows a transaction", mysql: true,
		rows: 1_000_000, perTransaction: 1000, target: ratios{rate: 3, cpu: 4, memory: 8},
	},
	{
		name: "mysql-one-row", description: "MySQL, one row a transaction", mysql: true,
		rows: 400_000, perTransaction: 1, target: ratios{rate: 2, cpu: 4, memory: 8},
	},
	{
		name: "mysql-snapshot", description: "MySQL, initial snapshot", mysql: true,
		rows: 1_000_000, perTransaction: 100_000, snapshot: true, target: ratios{rate: 4, cpu: 5},
	},
}

// An arm is a worker and its tuning.
type arm struct {
	name           string
	implementation testbed.Implementation
	jvmFlags       []string
	tuning         settings
	// forDelay is laid over tuning where delay is measured.
	forDelay    settings
	exactlyOnce bool
	// topicSuffix is what its transforms add to the name of the table's topic.
	topicSuffix string
	// asJSON, if set, turns a record into what the checker reads.
	asJSON func(*kgo.Record)
	// delayOnly keeps the arm out of the other workloads.
	delayOnly bool
}

func (a arm) String() string { return a.name }

const (
	spoorArm        = "spoor"
	spoorOnceArm    = "spoor-once"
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
		exactlyOnce: true, delayOnly: true,
	},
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
