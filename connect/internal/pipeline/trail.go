package pipeline

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

var (
	trailSettings = Settings.Group("Trail")

	trailMode = trailSettings.Enum("trail.mode", "auto", "required", "off").Default("auto").
			Doc("Whether to keep the trail that the consistent consumer and `spoor tail` follow. With `auto`, a connector that may not use its topics streams without it.")
	trailRetention = trailSettings.Int("trail.retention.ms", connect.Long, -1, math.MaxInt64).Default("604800000").
			Doc("How long the trail is kept; -1 is for ever. If it is set, it is also applied to a trail that exists.")
	trailTopic = trailSettings.String("trail.topic").Check(topiclog.CheckName).Doc("The trail's topic. The default is `__spoor-trail.` and the `topic.prefix`.")
	stateTopic = trailSettings.String("trail.state.topic").Check(topiclog.CheckName).Doc("Its state's topic. The default is `__spoor-state.` and the `topic.prefix`.")
)

// checkCompactionLag warns of topics that compaction could take from under the
// consistent consumer.
func checkCompactionLag(cfg connect.Config) (problems []connect.Problem) {
	raw := cfg.Raw()
	for _, m := range creationKeys.Members(cfg) {
		group, isPolicy := strings.CutSuffix(m.Key, "cleanup.policy")
		if lag := group + "min.compaction.lag.ms"; isPolicy && strings.Contains(m.Value, "compact") && raw[lag] == "" && trailMode.Get(cfg) != "off" {
			problems = append(problems, connect.Problem{Key: m.Key, Warning: true,
				Message: fmt.Sprintf("%s compacts the topics, so the consistent consumer can look back only as far as their min.compaction.lag.ms; set %s if you use it", m.Key, lag)})
		}
	}
	return problems
}

// A cursor is where a trail stands.
type cursor struct {
	epoch int64
	// run counts the times that the epoch's snapshot has been started.
	run int64
	at  format.Position
}

// A trail lists what a task has delivered. Until it is open, and for a task
// with none, it does nothing.
type trail struct {
	p            *Pipeline
	wanted       bool
	topic, state string
	partition    offsets.Partition
	isPart       bool // of a bundle
	exactlyOnce  bool

	// What the task has read before its first batch. from is nil unless the
	// offset is as this trail's writer left it.
	offset offsets.Offset
	from   *cursor

	writer     *format.Writer
	epoch, run int64
	inRun      bool
	atOffset   cursor // of the latest batch that had one
	refs       []format.Ref
}

func newTrail(p *Pipeline, task connect.Task) *trail {
	t := &trail{p: p, exactlyOnce: p.opts.TransactionalID != ""}
	if trailer, ok := task.(connect.Trailer); ok {
		var source string
		source, t.partition = trailer.Trail()
		t.wanted = trailMode.Get(p.opts.Config) != "off"
		t.topic = cmp.Or(trailTopic.Get(p.opts.Config), format.TrailTopic(source))
		t.state = cmp.Or(stateTopic.Get(p.opts.Config), format.StateTopic(source))
	}
	return t
}

func (t *trail) isOn() bool { return t.writer != nil }

func (t *trail) owns(topic string) bool { return t.wanted && (topic == t.topic || topic == t.state) }

func (t *trail) cursor() cursor {
	if !t.isOn() {
		return cursor{}
	}
	return cursor{t.epoch, t.run, t.writer.Position()}
}

func (t *trail) pending() int {
	if !t.isOn() {
		return 0
	}
	return t.writer.Pending()
}

func (t *trail) takeAll() [][]byte {
	if !t.isOn() {
		return nil
	}
	return t.writer.TakeAll()
}

func (t *trail) takeFull() [][]byte {
	if !t.isOn() {
		return nil
	}
	return t.writer.TakeFull()
}

func (t *trail) record(entry []byte) *kgo.Record { return &kgo.Record{Topic: t.topic, Value: entry} }

// add lists a batch's changes. landed is in the order of its records.
func (t *trail) add(b *connect.Batch, landed []landing) error {
	if !t.isOn() {
		return nil
	}
	changes := b.Changes
	for _, span := range b.Spans {
		// Readers take a load for all rows, which this epoch has only if it has read them.
		span.Load = span.Load && (span.Snapshot || t.run > 0)
		if err := t.begin(span); err != nil {
			return err
		}
		for _, c := range changes[:span.Changes] {
			for t.refs = t.refs[:0]; len(landed) > 0 && landed[0].origin < int(c.End); landed = landed[1:] {
				if landed[0].origin >= int(c.First) {
					t.refs = append(t.refs, landed[0].ref)
				}
			}
			t.writer.Add(c.Table, c.Op, t.refs)
		}
		if changes = changes[span.Changes:]; span.Ends {
			t.writer.Close()
		}
		if t.holds(span) && !t.writer.Release() {
			return fmt.Errorf("the net changes up to %s have too many records or topics for one entry of the trail, and a crash between two entries would hide changes from its readers; "+
				"set net.changes=false, or the worker's exactly.once.source.support=enabled", span.Commit)
		}
	}
	return nil
}

// holds reports whether a span must be listed in one entry. A reader that got only the
// start of a netted one would drop changes that it lacks, when the next attempt lists them.
func (t *trail) holds(span connect.Span) bool { return span.Netted && !t.exactlyOnce }

func (t *trail) begin(span connect.Span) error {
	if span.Snapshot {
		// Rows come in no fixed order, so each run counts under a number of its
		// own. Otherwise a reader would drop new rows as ones that it has seen.
		if !t.inRun {
			t.run, t.inRun = t.run+1, true
		}
		span.Commit = offsets.Commit{Low: uint64(t.run)}
	}
	at := t.writer.Position()
	switch order := (format.Position{Log: !span.Snapshot, Commit: span.Commit}).Compare(format.Position{Log: at.Log, Commit: at.Commit}); {
	case order < 0:
		return fmt.Errorf("the source went back from %s to %s without saying so, and readers of the trail would drop what follows; stop the connector and remove %s from its offset",
			at.Commit, span.Commit, keyEpoch)
	case order > 0 && at.Log && !at.Closed && !span.Load:
		// The rest of that transaction is no longer captured, or it was part of such a load.
		t.writer.Begin(true, at.Commit, false, span.Micros)
		t.writer.Close()
	}
	if t.holds(span) {
		t.writer.Hold()
	}
	t.writer.Begin(!span.Snapshot, span.Commit, span.Load, span.Micros)
	return nil
}

// The keys that tie an offset to its trail.
const (
	keyEpoch    = "spoor_epoch"
	keyRun      = "spoor_snapshot_run"
	keyPosition = "spoor_trail"
	// keyCheck is a checksum of all others, and shows that nobody has moved the
	// offset while leaving these in place.
	keyCheck = "spoor_check"

	positionLayout = "%t/%d/%d/%d/%t"
)

// stamp adds a cursor to the trail's offset among entries.
func (t *trail) stamp(entries []offsets.Entry, c cursor) []offsets.Entry {
	i := slices.IndexFunc(entries, func(e offsets.Entry) bool { return maps.Equal(e.Partition, t.partition) })
	if !t.isOn() || i < 0 || entries[i].Offset == nil {
		return entries
	}
	o := maps.Clone(entries[i].Offset)
	o[keyEpoch], o[keyPosition] = c.epoch, fmt.Sprintf(positionLayout, c.at.Log, c.at.Commit.High, c.at.Commit.Low, c.at.Count, c.at.Closed)
	if c.run > 0 {
		o[keyRun] = c.run
	}
	o[keyCheck] = checksum(o)
	entries[i].Offset = o
	return entries
}

// unstamp takes the cursor out of an offset that the task has asked for.
func (t *trail) unstamp(p offsets.Partition, stored offsets.Offset) offsets.Offset {
	if t.isPart { // which may have learnt from its source how that is spelt
		t.partition = p
	}
	if stored == nil || t.partition == nil || !maps.Equal(p, t.partition) {
		return stored
	}
	o := maps.Clone(stored)
	delete(o, keyCheck)
	var c cursor
	c.epoch, _ = o[keyEpoch].(int64)
	c.run, _ = o[keyRun].(int64)
	position, _ := o[keyPosition].(string)
	_, err := fmt.Sscanf(strings.ReplaceAll(position, "/", " "), strings.ReplaceAll(positionLayout, "/", " "), &c.at.Log, &c.at.Commit.High, &c.at.Commit.Low, &c.at.Count, &c.at.Closed)
	if err == nil && stored[keyCheck] == checksum(o) {
		t.from = &c
	}
	for _, key := range []string{keyEpoch, keyRun, keyPosition} {
		delete(o, key)
	}
	t.offset = o
	return maps.Clone(o)
}

func checksum(o offsets.Offset) int64 {
	value, _ := offsets.EncodeValue(o) // one that cannot be encoded fails when it is stored
	return int64(crc32.ChecksumIEEE(value))
}
