package faults

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
	"github.com/spoorcdc/spoor/offsets/trail"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A stage is what a lane's rounds share.
type stage struct {
	lane   lane
	kafka  *cluster
	routes []*route // by worker
	server server
	tally  *tally
}

// A round is the life of one connector, in a new database and a new group.
type round struct {
	stage
	names
	t        *testing.T
	bank     *bank.Bank
	workers  []*worker
	observer *observer
	opening  map[fault]*trap // set before the connector exists
	readers  int             // of the snapshot
	// unaltered is set if no table's definition changes, so that none starts again.
	unaltered bool
	sampler   *sampler
	follower  *follower
	reloader  reloader

	// Only a cluster has these.
	members    *testbed.Group
	neighbours []*neighbour
}

// A worker has links of its own, so that all traffic has a known sender.
type worker struct {
	*testbed.Worker
	database *link.Link
	kafka    []*link.Link
	// rest is how the other workers reach it, and id the address of that.
	rest *link.Link
	id   string
	// away says that a fault has taken it out of service.
	away bool
}

func (s stage) play(t *testing.T, faults []fault, seed uint64) {
	db, properties := s.server.newDatabase(t, s.kafka.Kafka), s.kafka.WorkerProperties()
	prefix := cmp.Or(db.source, db.connector["topic.prefix"])
	r := &round{stage: s, t: t, opening: map[fault]*trap{}, names: names{
		connector: "bank", group: properties["group.id"], offsetLog: properties["offset.storage.topic"],
		topicStem: db.topicStem, trail: format.TrailTopic(prefix), state: format.StateTopic(prefix),
	}}
	if r.readers = 1; s.lane.fixture.loads {
		r.readers, db.dialect.AddColumn = loadReaders, ""
		db.connector["snapshot.max.threads"], db.connector["snapshot.checkpoint.rows"] = fmt.Sprint(loadReaders), fmt.Sprint(loadCheckpoint)
	}
	r.unaltered = db.dialect.AddColumn == ""
	var landmark bank.Landmark
	var err error
	r.bank, landmark, err = bank.Open(t.Context(), db.dialect, seed)
	testbed.Must(t, err)
	closeBank := r.beside(func(ctx context.Context) { r.bank.Run(t.Context(), ctx.Done()) })

	r.observe(faults, landmark)
	r.startWorkers(properties)
	if s.lane.fixture.clustered {
		r.members = s.kafka.Group(t, r.group)
		r.startNeighbours()
	}
	r.sampler = &sampler{confirmed: db.confirmed, admin: s.kafka.admin, topic: r.offsetLog}
	stopSampling := r.beside(r.sampler.run)
	r.follower = &follower{bank: r.bank, random: randomOf(seed, 0), config: trail.Config{
		Source: prefix, FromBeginning: true, Client: []kgo.Opt{kgo.SeedBrokers(strings.Split(s.kafka.BootstrapServers(), ",")...)},
	}}
	stopFollowing := r.beside(r.follower.run)
	db.connector["incremental.snapshot.chunk.size"] = reloadChunk
	r.createConnector(db.connector)
	finishReloading := r.keepReloading()

	for _, f := range faults {
		r.inflict(f)
	}

	finishReloading()
	closeBank()
	last := r.bank.Now()
	testbed.Must(t, r.bank.Transfer(t.Context()))
	r.await("the feed catches up", func() bool { return r.bank.Consumed() > last })
	r.auditNeighbours()
	for _, w := range r.workers {
		w.AwaitReady(t)
		w.Stop(t)
	}
	stopFollowing()
	stopSampling()
	r.audit()
	r.deleteTopics(properties, db.otherTopics)
}

// beside runs work until stop is called, or the round ends.
func (r *round) beside(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() { cancel(); running.Wait() }
	r.t.Cleanup(stop)
	return stop
}

func (r *round) observe(faults []fault, landmark bank.Landmark) {
	r.observer = &observer{
		names: r.names, exactlyOnce: r.lane.exactlyOnce, now: r.bank.Now,
		stirred: make(chan struct{}, 1), conduct: make([]conduct, len(r.routes)),
	}
	for _, f := range faults {
		if f.phase.opens() {
			r.opening[f] = r.observer.set(f.phase, landmark)
		} else if f.afterOffsets > 0 {
			tr := r.observer.set(f.phase, bank.Landmark{})
			r.opening[f], tr.afterOffsets = tr, f.afterOffsets
		}
	}
	for _, route := range r.routes {
		route.observer.Store(r.observer)
		r.t.Cleanup(func() { each(route.links, (*link.Link).Cut) }) // some may be half-open
	}
}

func (r *round) startWorkers(properties map[string]string) {
	maps.Copy(properties, map[string]string{
		"key.converter.schemas.enable":      "false",
		"value.converter.schemas.enable":    "false",
		"offset.storage.partitions":         "1",
		"status.storage.partitions":         "1",
		"offset.flush.interval.ms":          "200",
		"session.timeout.ms":                millis(sessionTimeout),
		"heartbeat.interval.ms":             "200",
		"rebalance.timeout.ms":              millis(2 * sessionTimeout),
		"task.shutdown.graceful.timeout.ms": "1000",
		"config.providers":                  "env",
		"config.providers.env.class":        "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
	})
	for _, client := range []string{"", "producer.", "admin."} {
		properties[client+"request.timeout.ms"] = millis(requestTimeout)
	}
	if r.lane.exactlyOnce {
		properties["exactly.once.source.support"] = "enabled"
	}
	for i, route := range r.routes {
		w := &worker{kafka: route.links}
		w.database = intercept(r.t, r.server.Port(), r.lane.fixture.protocol, func(m *wire.Message) <-chan wire.Fate {
			return r.observer.see(sighting{m, i, noBroker})
		})
		port := testbed.FreePort(r.t)
		var err error
		w.rest, err = link.Open(port)
		testbed.Must(r.t, err)
		r.t.Cleanup(w.rest.Close)
		w.id = fmt.Sprint("127.0.0.1:", w.rest.Port())
		properties["listeners"], properties["rest.advertised.port"] = fmt.Sprint("http://127.0.0.1:", port), fmt.Sprint(w.rest.Port())
		properties["bootstrap.servers"] = route.bootstrapServers()
		w.Worker = testbed.NewWorker(r.t, testbed.WorkerOptions{Properties: properties, Env: []string{fmt.Sprint("DATABASE_PORT=", w.database.Port()), testbed.ManyCores}})
		w.Launch(r.t)
		r.workers = append(r.workers, w)
	}
}

func (r *round) createConnector(config map[string]string) {
	maps.Copy(config, map[string]string{
		"database.port":                             "${env:DATABASE_PORT}",
		"retriable.restart.connector.wait.ms":       "300",
		"trail.mode":                                "required",
		"topic.creation.default.partitions":         "3",
		"topic.creation.default.replication.factor": fmt.Sprint(brokers),
	})
	r.workers[0].AwaitReady(r.t)
	r.insist(r.workers[0], http.MethodPut, "/connectors/"+r.connector+"/config", config)
}

// insist repeats a call until it succeeds: there may be a rebalance, and the other
// lane may have killed a broker.
func (r *round) insist(w *worker, method, path string, body any) {
	r.t.Helper()
	testbed.Eventually(r.t, func() error {
		reply, err := w.Try(method, path, body)
		repeatedDelete := method == http.MethodDelete && reply.Status == http.StatusNotFound
		if err == nil && reply.Status >= http.StatusMultipleChoices && !repeatedDelete {
			err = fmt.Errorf("%s %s: %s", method, path, reply)
		}
		return err
	})
}

// deleteTopics keeps a long run from slowing the brokers' starts. It does not matter if it fails.
func (r *round) deleteTopics(properties map[string]string, others []string) {
	ctx, cancel := context.WithTimeout(r.t.Context(), requestTimeout)
	defer cancel()
	for _, n := range r.neighbours {
		others = append(others, n.topic)
	}
	_, _ = r.kafka.admin.DeleteTopics(ctx, append(slices.Concat(r.tableTopics(), others),
		r.trail, r.state, r.offsetLog, properties["config.storage.topic"], properties["status.storage.topic"])...)
}
