package testbed

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// An Implementation is a program that can be a Kafka Connect worker.
type Implementation int

// The implementations.
const (
	Spoor   Implementation = iota
	Connect                // Apache Kafka's, in distributed mode, with Debezium
)

func (i Implementation) String() string {
	if i == Connect {
		return "Connect"
	}
	return "spoor"
}

// ManyCores is a variable that has a worker encode in parallel on any machine.
const ManyCores = "GOMAXPROCS=4"

// WorkerOptions say how to run a worker.
type WorkerOptions struct {
	// Implementation is Spoor by default.
	Implementation Implementation
	// Properties are the worker's properties, usually from [Kafka.WorkerProperties].
	// Without listeners among them, the worker gets a free port.
	Properties map[string]string
	// Connectors are configurations by name, which spoor gets as files on its
	// command line. Connect takes none.
	Connectors map[string]map[string]string
	// Binary is a program built with cmd.Main, to run in place of spoor.
	Binary string
	// Env holds further environment variables, as NAME=value.
	Env []string
	// JVM is how Connect runs.
	JVM JVM
	// WithMySQL gives Connect Debezium's MySQL and MariaDB connectors too.
	WithMySQL bool
	// WithSQLServer gives Connect Debezium's SQL Server connector too.
	WithSQLServer bool
	// WithFileSink gives Connect Kafka's FileStreamSinkConnector too.
	WithFileSink bool
	// WithoutRaceDetector is for a test of spoor's memory, which the detector multiplies.
	WithoutRaceDetector bool
}

// A Worker is spoor or Kafka Connect, running as a process of its own.
type Worker struct {
	*Process
	// URL is the root of the REST API, with no trailing slash.
	URL string
}

// WorkerProperties returns the properties of a new Connect cluster: a group and
// three topics that no other test has, and JSON with schemas. Any workers started
// from one result, of either implementation, belong to the same cluster.
func (k *Kafka) WorkerProperties() map[string]string {
	group, replicas := UniqueName("connect"), strconv.Itoa(len(k.Brokers))
	return map[string]string{
		"bootstrap.servers":                 k.BootstrapServers(),
		"group.id":                          group,
		"key.converter":                     "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":                   "org.apache.kafka.connect.json.JsonConverter",
		"config.storage.topic":              group + "-configs",
		"config.storage.replication.factor": replicas,
		"offset.storage.topic":              group + "-offsets",
		"offset.storage.replication.factor": replicas,
		"offset.storage.partitions":         "3",
		"status.storage.topic":              group + "-status",
		"status.storage.replication.factor": replicas,
		"status.storage.partitions":         "2",
		"scheduled.rebalance.max.delay.ms":  "0",
	}
}

// SchemalessProperties is [Kafka.WorkerProperties] with JSON that has no schemas.
func (k *Kafka) SchemalessProperties() map[string]string {
	properties := k.WorkerProperties()
	properties["key.converter.schemas.enable"], properties["value.converter.schemas.enable"] = "false", "false"
	return properties
}

// StartWorker starts a worker and waits until it is healthy.
func StartWorker(t T, opts WorkerOptions) *Worker {
	t.Helper()
	w := NewWorker(t, opts)
	w.Start(t)
	return w
}

// NewWorker returns a worker that has not been started, for a test that expects
// the start to fail or to wait.
func NewWorker(t T, opts WorkerOptions) *Worker {
	t.Helper()
	dir := tempDir(t, "worker")
	properties := map[string]string{"listeners": "http://" + loopback(FreePort(t))}
	if opts.Implementation == Connect {
		properties["plugin.path"], properties["plugin.discovery"] = debeziumPlugin(t, "debezium"), "service_load"
		if opts.WithMySQL {
			properties["plugin.path"] += "," + debeziumPlugin(t, "mysql") + "," + debeziumPlugin(t, "mariadb")
		}
		if opts.WithSQLServer {
			properties["plugin.path"] += "," + installJars(t, "sqlserver", "-DexcludeGroupIds=org.slf4j")
		}
		if opts.WithFileSink {
			properties["plugin.path"] += "," + installJars(t, "file", "-DexcludeTransitive")
		}
	}
	maps.Copy(properties, opts.Properties)
	file := writeProperties(t, dir, "worker.properties", properties)

	var cmd *exec.Cmd
	switch {
	case opts.Implementation == Spoor:
		find := SpoorBinary
		if opts.WithoutRaceDetector {
			find = plainSpoorBinary
		}
		if opts.Binary == "" {
			opts.Binary = find(t)
		}
		cmd = exec.Command(opts.Binary, append([]string{"run", file}, writeConnectors(t, dir, opts.Connectors)...)...)
	case len(opts.Connectors) > 0:
		t.Fatalf("Connect takes no connectors on its command line: use Worker.Create")
	default:
		cmd = opts.JVM.command(t, "org.apache.kafka.connect.cli.ConnectDistributed", file)
	}
	cmd.Env = append(os.Environ(), opts.Env...)

	w := &Worker{}
	w.URL, _, _ = strings.Cut(properties["listeners"], ",")
	w.Process = newProcess(t, opts.Implementation.String()+" at "+w.URL, dir, cmd, w.healthy)
	return w
}

func writeConnectors(t T, dir string, connectors map[string]map[string]string) (files []string) {
	t.Helper()
	for i, name := range slices.Sorted(maps.Keys(connectors)) {
		text, err := json.Marshal(createRequest{name, connectors[name]})
		must(t, err, "encode connector "+name)
		file := filepath.Join(dir, fmt.Sprintf("connector-%d.json", i))
		must(t, os.WriteFile(file, text, 0o600), "write connector "+name)
		files = append(files, file)
	}
	return files
}

func (w *Worker) healthy() error {
	reply, err := w.Try(http.MethodGet, "/health", nil)
	if err == nil && reply.Status != http.StatusOK {
		return fmt.Errorf("GET /health: %s", reply)
	}
	return err
}

// Address is the worker's host and port.
func (w *Worker) Address() string {
	_, address, _ := strings.Cut(w.URL, "://")
	return address
}
