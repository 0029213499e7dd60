package move

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
	"github.com/spoorcdc/spoor/connect/worker"
)

// A route is a pair of clusters.
type route struct {
	Options
	from, to restclient.Root
	// versions has those of the first cluster's connectors, by their simple names.
	versions map[string]string
}

func newRoute(ctx context.Context, opts Options) (r *route, err error) {
	r = &route{Options: opts, versions: map[string]string{}}
	if r.from, err = opts.From.Root(ctx); err != nil {
		return nil, err
	}
	if r.to = r.from; opts.To != nil {
		if r.to, err = opts.To.Root(ctx); err != nil {
			return nil, err
		}
	}
	plugins, err := opts.From.Plugins(ctx)
	for _, p := range plugins {
		r.versions[simpleName(p.Class)] = p.Version
	}
	return r, err
}

func (r *route) toSpoor() bool { return r.To == nil || r.to.IsSpoor() }

// simpleName is the same for a class and its aliases.
func simpleName(class string) string {
	return strings.TrimSuffix(class[strings.LastIndexByte(class, '.')+1:], "Connector")
}

// A plan is what is known of one connector before its move.
type plan struct {
	*route
	Report
	// stored is the original's configuration, and config the copy's.
	stored, config map[string]string
	// inert is set for a sink that spoor has only kept. Its offsets are in its
	// consumer group.
	inert bool
	// crossesKafka is set if the copy would use other brokers than the original.
	crossesKafka bool
}

func (p *plan) get(key string) string { return strings.TrimSpace(p.config[key]) }

func (p *plan) isSink() bool { return p.Type == "sink" }

// survey reads, and has configurations validated. Its error means that it could
// not find out.
func (r *route) survey(ctx context.Context, name string) (*plan, error) {
	info, err := r.From.Connector(ctx, name)
	if err != nil {
		return nil, err
	}
	p := &plan{route: r, stored: info.Config, config: map[string]string{}}
	maps.Copy(p.config, info.Config)
	for _, key := range r.Unset {
		delete(p.config, key)
	}
	maps.Copy(p.config, r.Set)
	p.Report = Report{Name: name, Class: p.get("connector.class"), Type: info.Type, Findings: []Finding{}}
	if info.Type == "unknown" && p.get("topics")+p.get("topics.regex") != "" {
		p.Type, p.inert = "sink", r.from.IsSpoor()
	}
	p.compareKafka()
	p.applyRules()
	for _, step := range []func(context.Context) error{p.readState, p.readOffsets, p.judge} {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("check connector %s: %w", name, err)
		}
	}
	slices.SortStableFunc(p.Findings, func(a, b Finding) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	return p, nil
}

func (p *plan) readState(ctx context.Context) error {
	status, err := place{client: p.From, name: p.Name}.status(ctx)
	switch p.State = worker.State(status.Connector.State); p.State {
	case worker.Running, worker.Paused, worker.Stopped:
	case failed:
		p.State = worker.Running
		p.add(note, "", "It has failed, which hides whether it was paused or stopped; it would arrive running")
	default:
		p.add(refused, "", "No worker has it at the moment (%s); try again when one has", describe(status))
	}
	return err
}

func (p *plan) readOffsets(ctx context.Context) error {
	if p.inert || p.To == nil && p.isSink() {
		return nil
	}
	stored, err := place{client: p.From, name: p.Name}.offsets(ctx)
	switch status := restclient.StatusOf(err); {
	case status != 0 && p.To == nil: // a switch in place needs no route
	case status == http.StatusNotFound:
		p.add(refused, "", "%s has no route for offsets; upgrade its Kafka Connect, or switch in place instead", p.From)
	case status != 0:
		p.add(refused, "", "Its offsets cannot be read: %v", err)
	case err != nil:
		return err
	case stored.inSnapshot() && p.State == worker.Stopped:
		p.add(note, "", "Its snapshot is unfinished, and would start again")
	case stored.inSnapshot():
		p.add(refused, "", "Its stored offset is in a snapshot, which would start again; let that finish, or stop the connector first")
	}
	return nil
}

func (p *plan) compareKafka() {
	override := "producer.override.bootstrap.servers"
	if p.isSink() {
		override = "consumer.override.bootstrap.servers"
	}
	if before := strings.TrimSpace(p.stored[override]); before != "" || p.get(override) != "" {
		p.crossesKafka = before != p.get(override)
	} else {
		p.crossesKafka = p.from.Kafka != p.to.Kafka
	}
	switch {
	case !p.crossesKafka:
	case p.isSink():
		p.add(refused, "", "It would read another Kafka cluster, where its offsets mean other records; set %s on the original first", override)
	case !p.OtherKafka:
		p.add(refused, "", "It would write to another Kafka cluster, whose topics lack all that it has published; if that is meant, add --other-kafka")
	default:
		p.add(changes, "", "It goes on in another Kafka cluster, whose topics lack all that it has published")
	}
}

// judge asks the cluster that is to get the connector, or else this program's plugins.
func (p *plan) judge(ctx context.Context) error {
	before, err := probe(ctx, p.From, p.stored["connector.class"])
	if err != nil {
		return err
	}
	if p.isSink() {
		p.judgeSink()
	} else if p.toSpoor() {
		p.review(before)
	}
	if p.To == nil {
		return nil
	}
	if _, err := p.To.Connector(ctx, p.Name); err == nil {
		p.add(refused, "", "%s is the same cluster, or has a connector of this name too; if a move that was killed has left that, see docs/moving.md", p.To)
	} else if restclient.StatusOf(err) != http.StatusNotFound {
		return err
	}
	after, err := probe(ctx, p.To, p.Class)
	if err != nil {
		return err
	}
	p.compareWorkers(before, after)
	validation, err := p.To.Validate(ctx, p.config)
	if e, ok := verdictOf(err); ok {
		p.add(refused, "connector.class", "%s", e)
		return nil
	}
	for _, setting := range validation.Configs {
		for _, message := range setting.Value.Errors {
			p.add(refused, setting.Value.Name, "%s", message)
		}
	}
	return err
}

func (p *plan) judgeSink() {
	if p.To == nil {
		p.add(blocks, "", "spoor runs no sinks, so it would stop running; first move it to a Kafka Connect cluster of its own")
	}
	const isolation = "consumer.override.isolation.level"
	if !strings.EqualFold(p.get(isolation), "read_committed") {
		p.add(uncommitted, isolation, "Unless its worker sets consumer.isolation.level, it also reads what an exactly-once source has aborted; set %s=read_committed", isolation)
	}
}
