package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/converters"
	"github.com/spoorcdc/spoor/connect/transforms"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

type config = map[string]string

// counter is a connector whose task writes the numbers up to count to the topic
// "numbers", and then does what then says.
type counter struct {
	mu      sync.Mutex
	running int
	// password is the one that the source takes.
	password string
	// stuck holds up what is told to hang, until the test ends.
	stuck chan struct{}
}

var (
	counterSettings = new(connect.Settings)
	count           = counterSettings.Int("count", connect.Int, 0, 1000).Default("3")
	then            = counterSettings.Enum("then", "idle", "fail", "panic", "hang").Default("idle")
	inValidation    = counterSettings.Enum("validation", "pass", "panic", "hang").Default("pass")
	password        = counterSettings.Password("password")

	counterPartition = offsets.Partition{"server": "s", "database": "d"}
	numberShape      = envelope.NewShape(envelope.Shape{Topic: "numbers", Value: envelope.Schema{Type: envelope.TypeInt64}.Intern()})
)

func (*counter) Info() connect.Info {
	return connect.Info{Class: "org.example.CounterConnector", Version: "1", Settings: counterSettings}
}

func (*counter) TaskConfigs(cfg connect.Config, _ int) ([]map[string]string, error) {
	task := config{"task.class": "org.example.CounterTask"}
	if password.IsSet(cfg) {
		task["password"] = password.Get(cfg)
	}
	return []config{task}, nil
}

func (c *counter) Validate(_ context.Context, cfg connect.Config) []connect.Problem {
	switch inValidation.Get(cfg) {
	case "panic":
		panic("in validation")
	case "hang":
		<-c.stuck
	}
	return nil
}

func (*counter) CheckOffsets(_ context.Context, _ connect.Config, entries []offsets.Entry) error {
	if n, _ := entries[0].Offset["n"].(int64); n < 0 {
		return errors.New("the earliest position is 0")
	}
	return nil
}

func (c *counter) NewTask(cfg connect.Config, _ *slog.Logger) (connect.Task, error) {
	return counterTask{c, cfg}, nil
}

func (c *counter) locked(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func (c *counter) tasks() (n int) {
	c.locked(func() { n = c.running })
	return n
}

type counterTask struct {
	*counter
	cfg connect.Config
}

func (t counterTask) Run(ctx context.Context, out connect.Output) error {
	var refused bool
	t.locked(func() { t.running, refused = t.running+1, t.password != password.Get(t.cfg) })
	defer t.locked(func() { t.running-- })
	if refused {
		return &connect.TransientError{Err: fmt.Errorf("the password %s is wrong", password.Get(t.cfg)), MaxRetries: -1}
	}
	out.Report(nil)
	offset, err := out.Offset(ctx, counterPartition)
	for n, _ := offset["n"].(int64); n < count.Get(t.cfg) && err == nil; n++ {
		b := out.NewBatch()
		b.Records = append(b.Records, envelope.Record{Shape: numberShape, Value: envelope.Int(n + 1)})
		b.Offsets = []offsets.Entry{{Partition: counterPartition, Offset: offsets.Offset{"n": n + 1}}}
		err = out.Send(ctx, b)
	}
	if err == nil {
		err = out.Flush(ctx)
	}
	switch {
	case err != nil:
		return err
	case then.Get(t.cfg) == "fail":
		return errors.New("the log is gone")
	case then.Get(t.cfg) == "panic":
		panic("in the task")
	case then.Get(t.cfg) == "hang":
		<-t.stuck
	}
	<-ctx.Done()
	return ctx.Err()
}

func counting(pairs ...string) config {
	c := config{"connector.class": "Counter"}
	for i := 0; i < len(pairs); i += 2 {
		c[pairs[i]] = pairs[i+1]
	}
	return c
}

// A bed is a broker for the workers of one test.
type bed struct {
	*testing.T
	cluster *kfake.Cluster
	client  *kgo.Client
	ports   int
}

func newBed(t *testing.T) *bed {
	t.Parallel()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	b := &bed{T: t, cluster: cluster}
	b.client = b.newClient()
	return b
}

func (b *bed) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) newClient(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(b.cluster.ListenAddrs()...))...)
	b.must(err)
	b.Cleanup(client.Close)
	return client
}

func workerProperties(brokers string, more config) config {
	props := config{
		"bootstrap.servers": brokers, "group.id": "g", "listeners": "http://127.0.0.1:0", "heartbeat.interval.ms": "50",
		"key.converter": "StringConverter", "value.converter": "JsonConverter", "value.converter.schemas.enable": "false",
	}
	for _, kind := range []string{"config", "offset", "status"} {
		props[kind+".storage.topic"], props[kind+".storage.replication.factor"] = kind, "1"
	}
	maps.Copy(props, more)
	return props
}

func testPlugins(c *counter) []connect.Plugin {
	return append(append(converters.All(), transforms.All()...), c)
}

// A member is a worker that a test has launched.
type member struct {
	*Worker
	*bed
	source *counter
	log    *lockedBuffer
	// stop ends the worker, and wait waits for it to end. Both give Run's error.
	stop, wait func() error
}

func (b *bed) launch(more config) *member {
	b.Helper()
	m := &member{bed: b, source: &counter{stuck: make(chan struct{})}, log: new(lockedBuffer)}
	w, err := New(Options{
		Properties: workerProperties(b.cluster.ListenAddrs()[0], more), Plugins: testPlugins(m.source), Log: slog.NewTextHandler(m.log, nil),
	})
	b.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	b.ports++
	go func(port int) { result <- w.Run(ctx, port) }(b.ports)
	m.Worker, m.wait = w, sync.OnceValue(func() error { return <-result })
	m.stop = func() error { cancel(); return m.wait() }
	b.Cleanup(func() {
		close(m.source.stuck)
		if _ = m.stop(); b.Failed() {
			b.Log(m.log)
		}
	})
	return m
}

func (b *bed) start(more config) *member {
	b.Helper()
	m := b.launch(more)
	b.eventually("the worker is healthy", func() bool { return m.Health() == nil })
	return m
}

func (b *bed) eventually(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("it never came true that %s", what)
		}
	}
}

func (m *member) create(name string, c config) {
	m.Helper()
	_, err := m.Create(m.Context(), name, c, "")
	m.must(err)
}

// awaitStates waits for the states of a connector and its tasks, as in
// "RUNNING FAILED".
func (m *member) awaitStates(name, want string) (status *ConnectorStatus) {
	m.Helper()
	m.eventually(name+" is "+want, func() bool {
		if status, _ = m.Status(m.Context(), name); status == nil {
			return false
		}
		got := status.Connector.State
		for _, task := range status.Tasks {
			got += " " + task.State
		}
		return got == want
	})
	return status
}

func (m *member) awaitOffset(name string, n int64) {
	m.Helper()
	m.eventually(fmt.Sprint("the offset is ", n), func() bool {
		entries, _ := m.Offsets(m.Context(), name)
		return len(entries) == 1 && entries[0].Offset["n"] == n
	})
}

// read returns a topic's records as lines of "key=value".
func (b *bed) read(topic string) string {
	b.Helper()
	ends, _ := kadm.NewClient(b.client).ListEndOffsets(b.Context(), topic)
	var total int64
	ends.Each(func(o kadm.ListedOffset) { total += max(o.Offset, 0) })
	var lines []string
	client := b.newClient(kgo.ConsumeTopics(topic), kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))
	for int64(len(lines)) < total {
		client.PollFetches(b.Context()).EachRecord(func(r *kgo.Record) { lines = append(lines, fmt.Sprintf("%s=%s", r.Key, r.Value)) })
	}
	return strings.Join(lines, "\n")
}

func (b *bed) expectNumbers(topic, want string) {
	b.Helper()
	if got := strings.NewReplacer("=", "", "\n", " ").Replace(b.read(topic)); got != want {
		b.Errorf("topic %s holds %q, want %q", topic, got, want)
	}
}

// seed creates a compacted topic with lines of "key value".
func (b *bed) seed(topic string, lines ...string) {
	b.Helper()
	_, err := kadm.NewClient(b.client).CreateTopic(b.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact")}, topic)
	b.must(err)
	for _, line := range lines {
		key, value, _ := strings.Cut(line, " ")
		b.must(b.client.ProduceSync(b.Context(), &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value)}).FirstErr())
	}
}

func expectError(t testing.TB, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one of kind %v with %q", err, kind, text)
	}
}

type lockedBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
