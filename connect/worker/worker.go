package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/loglevel"
	"github.com/spoorcdc/spoor/connect/internal/membership"
	"github.com/spoorcdc/spoor/connect/internal/offsetstore"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/connect/kafka"
)

// lastWriteTimeout is how long a stop waits for Kafka to take the statuses.
const lastWriteTimeout = 3 * time.Second

// Options assemble a worker.
type Options struct {
	// Properties are those of a distributed Kafka Connect worker; see [Settings].
	Properties map[string]string
	Plugins    []connect.Plugin
	// Log takes all log records. The lowest level that it enables becomes that
	// of the root logger, which can be changed while the worker runs.
	Log slog.Handler
}

// A Worker runs connectors as one of a cluster.
type Worker struct {
	cfg        connect.Config
	clientOpts []kgo.Opt
	scope      *secrets.Scope // of the properties
	log        *slog.Logger
	seat       *seat
	courier    Courier
	http       HTTP

	ready chan struct{}
	// The stores of env, its WorkerID, and its ClusterID are set before ready closes.
	env        *supervisor.Env
	supervisor *supervisor.Supervisor

	verifications verifications
	peeks         chan struct{} // has a token for each under way
}

// New checks the properties, and connects to nothing.
func New(opts Options) (*Worker, error) {
	catalog, err := assembly.NewCatalog(opts.Plugins)
	if err != nil {
		return nil, err
	}
	providers, err := secrets.NewProviders(opts.Properties)
	if err != nil {
		return nil, err
	}
	loggers := loglevel.New(opts.Log)
	w := &Worker{scope: providers.NewScope(), ready: make(chan struct{}), seat: newSeat(), peeks: make(chan struct{}, mostPeeks)}
	w.log = w.scope.Logger(loggers.Logger("spoor.worker"))
	shop, problems := w.configure(opts.Properties, catalog)
	for _, p := range problems {
		if p.Warning {
			w.log.Warn(p.Message)
		}
	}
	if err := connect.Failure(problems); err != nil {
		return nil, w.redact(err)
	}
	if w.http, err = newHTTP(w.cfg); err != nil {
		return nil, w.redact(err)
	}
	if slices.Contains(w.http.AllowOrigins, "*") {
		w.log.Warn(allowOrigins.Name() + " is *, so any site can have a browser call the REST API; name the origins of your own pages instead")
	}
	w.env = &supervisor.Env{
		Group: groupID.Get(w.cfg), Workshop: shop, Providers: providers, Loggers: loggers, OffsetSpec: offsetStorage.spec(w.cfg),
		CreateTopics: createTopics.Get(w.cfg), TrackTopics: trackTopics.Get(w.cfg),
		FlushInterval: flushInterval.Get(w.cfg), StopTimeout: stopTimeout.Get(w.cfg), FlushTimeout: flushTimeout.Get(w.cfg),
	}
	w.supervisor = supervisor.New(w.env, group{w})
	return w, nil
}

func (w *Worker) configure(raw map[string]string, catalog assembly.Catalog) (*assembly.Workshop, []connect.Problem) {
	props, problems := w.scope.Resolve(raw)
	if len(problems) > 0 {
		return nil, problems
	}
	w.cfg, problems = settings.Parse(props)
	problems = append(problems, connect.UnknownKeys(props, "", settings)...)
	if connect.Failure(problems) != nil {
		return nil, problems
	}
	props[headerConverter.Name()] = headerConverter.Get(w.cfg)
	shop := &assembly.Workshop{
		Catalog: catalog, Worker: props, Written: raw, ExactlyOnce: exactlyOnce.Get(w.cfg) == "enabled",
		Policy: assembly.Policy{Name: overridePolicy.Get(w.cfg), Allowlist: overrideAllowlist.Get(w.cfg)},
	}
	clientOpts, clientProblems := w.watchLogin(raw).Options(kafka.Admin, assembly.ConnectionKeys(props))
	// Every request is retried here, with a word in the log.
	w.clientOpts = append(clientOpts, kgo.RetryTimeout(time.Second))
	problems = append(append(problems, clientProblems...), contradictions(w.cfg)...)
	return shop, append(problems, shop.Check()...)
}

func (w *Worker) redact(err error) error { return errors.New(w.scope.Redact(err.Error())) }

// Logger returns a logger whose level [Worker.SetLogger] can change.
func (w *Worker) Logger(name string) *slog.Logger { return w.env.Loggers.Logger(name) }

// Ready is closed once the worker has joined its group and read its topics.
func (w *Worker) Ready() <-chan struct{} { return w.ready }

func (w *Worker) isReady() bool {
	select {
	case <-w.ready:
		return true
	default:
		return false
	}
}

// Run runs the worker, once, until ctx is done or it cannot go on. Brokers that
// are away are waited for. restPort is where the first of [HTTP.Listeners] is
// bound.
func (w *Worker) Run(ctx context.Context, restPort int) error {
	// One client serves the group and all three topics.
	client, err := kgo.NewClient(slices.Concat(w.clientOpts, topiclog.ClientOptions())...)
	if err != nil {
		return w.redact(err)
	}
	defer client.Close()
	topics := topiclog.New(topiclog.Clients{Reader: client, Writer: client, Admin: client}, w.log)
	w.env.WorkerID = workerID(w.cfg, restPort)
	w.env.Configs = configstore.New(topics, configStorage.topic.Get(w.cfg), w.onConfigEvent)
	w.env.Offsets = offsetstore.NewTopic(topics, offsetStorage.topic.Get(w.cfg))
	w.env.Statuses = statusstore.New(topics, statusStorage.topic.Get(w.cfg), w.log, w.supervisor.Notify)

	// The topics and the membership outlast ctx, since stopping needs them.
	var background sync.WaitGroup
	lasting, finish := context.WithCancel(context.WithoutCancel(ctx))
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	background.Go(func() { fail(membership.Run(lasting, w.memberConfig(running, client, fail))) })
	if err := w.prepareTopics(running, client, topics); err != nil {
		fail(err)
	} else {
		background.Go(func() { topics.Run(lasting) })
		background.Go(func() { w.env.Statuses.Run(lasting) })
		w.catchUp(running, fail)
	}
	<-running.Done()
	failed := ctx.Err() == nil

	// Leaving comes last: a successor must find the offsets stored, and its
	// statuses must land after ours.
	w.log.Info("Stopping the worker")
	w.seat.close()
	w.verifications.close()
	w.supervisor.Close()
	flushing, cancel := context.WithTimeout(lasting, lastWriteTimeout)
	defer cancel()
	if err := w.env.Statuses.Flush(flushing); err != nil {
		w.log.Warn("The last statuses are not stored", "error", err)
	}
	finish()
	background.Wait()
	if failed {
		return w.redact(context.Cause(running))
	}
	return nil
}

func (w *Worker) memberConfig(ctx context.Context, client *kgo.Client, fail func(error)) membership.Config {
	log := w.log.With("brokers", strings.Join(kafka.BootstrapServers.Get(w.cfg), ","))
	return membership.Config{
		Client: client, Group: groupID.Get(w.cfg), Log: log, Changed: w.seat.poked, Delay: rebalanceDelay.Get(w.cfg),
		SessionTimeout: sessionTimeout.Get(w.cfg), RebalanceTimeout: rebalanceTimeout.Get(w.cfg), HeartbeatInterval: heartbeatInterval.Get(w.cfg),
		Worker: &delegate{Worker: w, url: advertisedScheme(w.cfg) + "://" + w.env.WorkerID, begin: func(a *membership.Assignment) *term { return w.beginTerm(ctx, a, fail) }},
	}
}

// prepareTopics first waits to be in the group. Until then Java workers may be
// using the topics, and this one must not even create them.
func (w *Worker) prepareTopics(ctx context.Context, client *kgo.Client, topics *topiclog.Log) error {
	if _, _, err := w.seat.await(ctx); err != nil {
		return err
	}
	for _, storage := range []storageSettings{configStorage, offsetStorage, statusStorage} {
		if err := topics.Ensure(ctx, storage.spec(w.cfg)); err != nil {
			return err
		}
	}
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // nil would mean all
	return topiclog.Retry(ctx, func() error {
		resp, err := req.RequestWith(ctx, client)
		if err != nil {
			return fmt.Errorf("ask for the cluster's id: %w", err)
		}
		if resp.ClusterID != nil {
			w.env.ClusterID = *resp.ClusterID
		}
		return nil
	})
}

func (w *Worker) catchUp(ctx context.Context, fail func(error)) {
	err := w.env.Configs.ReadToEnd(ctx)
	if err == nil {
		err = w.env.Statuses.ReadToEnd(ctx)
	}
	if err != nil {
		fail(err)
		return
	}
	w.log.Info("The worker is ready", "id", w.env.WorkerID, "connectors", len(w.env.Configs.Names()))
	close(w.ready)
	w.seat.poke()
}

func (w *Worker) onConfigEvent(e configstore.Event) {
	if loglevel.Valid(e.Level) {
		w.env.Loggers.Set(e.Logger, e.Level)
	}
	if e.Restart != nil {
		w.supervisor.RestartAsAsked(e.Connector, *e.Restart)
	}
	if w.supervisor.Notify(e.Connector); e == (configstore.Event{}) {
		w.seat.poke()
		if _, t := w.seat.now(); t != nil {
			t.Notify()
		}
	}
}

// Health is nil if the worker is ready and in its group. Failed tasks do not
// count.
func (w *Worker) Health() error {
	if !w.isReady() {
		return refuse(ErrStarting, "Worker is still starting up. It is joining its group or reading its topics.")
	}
	if a, _ := w.seat.now(); a == nil {
		return errors.New("it has no session with its group")
	}
	return nil
}

// ClusterID returns the id of the Kafka cluster.
func (w *Worker) ClusterID(ctx context.Context) (string, error) {
	if err := w.awaitReady(ctx); err != nil {
		return "", err
	}
	return w.env.ClusterID, nil
}
