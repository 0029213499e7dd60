package hazards

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const (
	quickRetries = "retriable.restart.connector.wait.ms=200"
	kafkaStalled = "Kafka does not acknowledge"
)

func TestK7DatabaseOutages(t *testing.T) {
	t.Parallel()
	parallel(t, "clean stop and crash", func(t *testing.T) {
		server := testbed.StartPostgres(t, testbed.PostgresOptions{})
		r := newRig(t, on{postgres: server})
		load := r.startLoad()
		r.start(quickRetries)
		for _, stop := range []func(){func() { server.Stop(t) }, server.Crash} {
			load.flows()
			stop()
			r.Waits("connection refused")
			r.awaitMetric("waiting", 1)
			r.awaitMetric("retries_total", r.metric("retries_total")+2)
			r.awaitMetric("seconds_since_progress", 1)
			server.Restart(t)
			r.recovers()
		}
		load.arrivedOnce()
	})
	scenario(t, "dropped packets", func(r *rig) {
		// The server would keep the slot for the old connection for good.
		r.setDefault("wal_sender_timeout = 0")
		l := r.throughLink()
		l.Delay(time.Millisecond)
		load := r.startLoad()
		r.start("database.query.timeout.ms=5000", quickRetries)
		load.flows()
		l.Silence()
		r.Logs("INFO", "Ended the task's earlier connection")
		load.arrivedOnce()
	})
	scenario(t, "dropped packets in a snapshot", func(r *rig) {
		l := r.stallInSnapshot("database.query.timeout.ms=5000")
		l.Silence()
		l.Resume()
		r.Logs("WARN", "try again", "database.query.timeout.ms")
		r.catchUp()
		r.foldsToTable("bulk")
	})
	scenario(t, "restart and stop reach a blocked task", func(r *rig) {
		l := r.stallInSnapshot()
		l.Silence()
		rows := r.count("bulk")
		r.Worker.Do(r, http.MethodPost, r.Path("/tasks/0/restart"), nil)
		r.awaitCount("bulk", rows+100)
		l.Silence()
		r.stop()
		if r.HasLogged("left behind") {
			r.Error("the worker gave up on the task")
		}
		l.Cut()
		l.Resume()
		r.Resume()
		r.catchUp()
		r.foldsToTable("bulk")
	})
}

// A fast shutdown waits until each replication client has confirmed all that it was sent.
func TestShutdownOfTheDatabaseIsNotHeldUp(t *testing.T) {
	t.Parallel()
	server := testbed.StartPostgres(t, testbed.PostgresOptions{})
	var rigs []*rig
	for _, setting := range []string{"lsn.flush.mode=connector", "lsn.flush.mode=manual", "lsn.flush.mode=connector"} {
		r := newRig(t, on{postgres: server})
		r.sql(createItem)
		r.start(setting, quickRetries)
		r.sql("INSERT INTO item VALUES (1, 1)")
		r.catchUp()
		rigs = append(rigs, r)
	}
	paused := rigs[2]
	paused.pause()
	for _, r := range rigs {
		r.sql("INSERT INTO item VALUES (2, 2)")
	}
	server.Restart(t)
	paused.Resume()
	for _, r := range rigs {
		r.sql("INSERT INTO item VALUES (3, 3)")
		r.expect("item", series(`c {"id":%d,"n":%[1]d}`, 1, 3)...)
	}
}

func TestBrokerRestarts(t *testing.T) {
	outlastBroker(t, func(r *rig) { r.kafka.Brokers[0].Kill(t) })
}

// outlastBroker writes on while end has the only broker away.
func outlastBroker(t *testing.T, end func(*rig)) {
	t.Parallel()
	r := newFragileRig(t, nil)
	load := r.startLoad()
	r.start()
	load.flows()
	end(r)
	load.advance()
	r.kafka.Brokers[0].Start(t)
	r.Worker.AwaitReady(t)
	load.arrivedAtLeastOnce()
}

func TestP11OnlyStoredPositionsAreConfirmed(t *testing.T) {
	t.Parallel()
	r := newFragileRig(t, longSession)
	r.sql(createItem, createPublication, createSlot, "INSERT INTO item VALUES (1, 1)")
	received := func() {
		r.db.Await(t, "SELECT write_lsn - '0/0' >= $1"+theSender, r.flushedMark())
		r.awaitReports(2)
	}

	// With no topic to write to, the first change cannot be published.
	first := r.confirmed()
	r.start("snapshot.mode=no_data", "status.update.interval.ms=100", "topic.creation.default.partitions", "topic.creation.default.replication.factor")
	received()
	r.Same("the slot's position", first, r.confirmed())
	r.kafka.CreateTopic(r, r.topic("item"), 1)
	r.catchUp()

	r.kafka.Brokers[0].Freeze(t)
	r.sql("INSERT INTO item VALUES (2, 2)")
	unpublished := r.logEnd()
	received()
	if confirmed := r.confirmed(); confirmed >= unpublished {
		t.Fatalf("the slot is at %d, past a commit that Kafka does not have", confirmed)
	}
	r.kafka.Brokers[0].Thaw(t)
	r.db.Await(t, "SELECT confirmed_flush_lsn - '0/0' >= $1"+theSlot, unpublished)
	r.expect("item", `c {"id":1,"n":1}`, `c {"id":2,"n":2}`)
}

const (
	createWide = "CREATE TABLE wide (id int PRIMARY KEY, big text)"
	insertWide = "INSERT INTO wide SELECT i, repeat('x', %d) FROM generate_series(1, %d) i"
)

// stallBroker freezes the broker, and returns when the task waits for it with
// large rows still to read.
func (r *rig) stallBroker(size, rows int) {
	r.Helper()
	r.sql("INSERT INTO wide VALUES (0)")
	r.catchUp()
	r.kafka.Brokers[0].Freeze(r)
	r.sql(fmt.Sprintf(insertWide, size, rows))
	r.awaitMetric("lag_seconds", 5)
	r.awaitMetric("waiting", 1)
}

func TestP12BackPressureKeepsTheStream(t *testing.T) {
	t.Parallel()
	const rows, serverTimeout = 60, 8 * time.Second
	r := newFragileRig(t, longSession)
	r.setDefault(fmt.Sprint("wal_sender_timeout = ", serverTimeout.Milliseconds()))
	r.sql(createWide)
	r.start()
	sender := r.senderPID()
	r.stallBroker(500_000, rows)
	r.awaitMetric("lag_seconds", serverTimeout.Seconds()+3)
	r.kafka.Brokers[0].Thaw(t)
	r.catchUp()
	r.Same("the process that streams", sender, r.senderPID())
	r.Same("the number of records", 1+rows, r.count("wide"))
}

func TestP12ABusySlotIsWaitedFor(t *testing.T) {
	t.Parallel()
	holder := newRig(t, on{})
	holder.sql(createItem)
	holder.start()
	r := *holder
	r.name = testbed.UniqueName("rival")
	r.Connector = r.Worker.NewConnector(t, r.name, holder.db.ConnectorConfig())
	t.Cleanup(func() { r.Worker.Do(t, http.MethodDelete, r.Path(""), nil) })
	inUse := fmt.Sprint("in use by process ", holder.senderPID())

	r.Submit("topic.prefix="+r.name, "slot.max.retries=1", "slot.retry.delay.ms=10")
	r.Fails(inUse)
	r.Worker.Do(t, http.MethodDelete, r.Path(""), nil)
	r.Submit("slot.max.retries")
	r.Waits(inUse)
	holder.Worker.Do(t, http.MethodDelete, holder.Path(""), nil)
	r.recovers()
	r.awaitStreaming()
	r.sql("INSERT INTO item VALUES (1, 1)")
	r.expect("item", `c {"id":1,"n":1}`)
}

func TestK8QueuesAreBoundedInBytes(t *testing.T) {
	t.Parallel()
	const size, rows, budget = 500_000, 80, 20 << 20
	r := newFragileRig(t, longSession)
	r.sql(createWide)
	r.start()
	r.stallBroker(size, rows)
	if held := r.metric("records_read_total") - r.metric("records_written_total"); held*size > budget {
		t.Errorf("the task holds %v rows of %d bytes", held, size)
	}
	r.kafka.Brokers[0].Thaw(t)
	r.catchUp()
	r.Same("the number of records", 1+rows, r.count("wide"))
}

func TestNothingIsSentOnceARecordIsKnownToBeRejected(t *testing.T) {
	t.Parallel()
	r := newFragileRig(t, longSession)
	r.sql(createItem, createWide, "INSERT INTO wide VALUES (1, '')")
	r.start()
	r.expect("wide", `r {"id":1,"big":""}`)
	r.catchUp()

	r.kafka.Brokers[0].Freeze(t)
	read := r.metric("records_read_total")
	for i, insert := range []string{
		"INSERT INTO wide VALUES (2, '')",                   // waits for the broker
		"INSERT INTO wide VALUES (3, repeat('x', 2000000))", // is rejected by the client, a moment later
		"INSERT INTO item VALUES (1, 1)",                    // outwaits that moment, since its topic must be made
	} {
		r.sql(insert)
		r.awaitMetric("records_read_total", read+float64(i+1))
	}
	r.kafka.Brokers[0].Thaw(t)
	r.Fails("too large")
	r.Same("the records before and after the large one", []int{2, 0}, []int{r.count("wide"), r.count("item")})
}
