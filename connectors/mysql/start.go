package mysql

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
)

// A mode is what the settings want of a start.
type mode struct {
	capture.Mode
	// repairs takes today's definition of a table whose own is lost or does not fit.
	repairs bool
	// needsOffset refuses a first start.
	needsOffset bool
	// ignoresGap leaves it to the server to refuse a position.
	ignoresGap  bool
	withQueries bool
}

func modeOf(cfg connect.Config) mode {
	name := snapshotMode.Get(cfg)
	return mode{
		Mode: capture.ModeOf(cfg, name), needsOffset: name == "recovery", ignoresGap: !checkPosition.Get(cfg), withQueries: includeQuery.Get(cfg),
		repairs: name == "recovery" || name == "configuration_based" && configuredRepair.Get(cfg),
	}
}

// gap says why the server cannot replay all that follows an offset, or is "".
// lags is set if it may yet catch up.
func (s *server) gap(o *storedOffset) (gap string, lags bool) {
	if !s.hasLog() {
		return "the server has no binlog", false
	}
	if o.gtids != nil && s.hasGTIDs() {
		if missing := o.gtids.Subtract(s.end.gtids).Filter(s.counts); !missing.IsEmpty() {
			return fmt.Sprintf("the server lacks transactions %v, which have been published", missing), s.replicating || s.committing.ContainsAll(missing)
		}
		if purged := s.purged.Subtract(o.gtids).Filter(s.counts); !purged.IsEmpty() {
			return fmt.Sprintf("the server has purged the binlog of transactions %v, which follow the offset", purged), false
		}
		return "", false
	}
	i := slices.IndexFunc(s.files, func(f binlog.Position) bool { return f.File == o.File })
	switch {
	case s.cannotPlace(o):
		return fmt.Sprintf("the offset is in the binlog of server %s, this is %s, and without GTIDs the place cannot be found here", o.identity, s.identity), false
	case i < 0:
		return fmt.Sprintf("the offset is at %v, and the server has purged that binlog file or never had it; its oldest is %s", o.Position, s.files[0].File), false
	case o.Offset > s.files[i].Offset:
		return fmt.Sprintf("position %v is beyond the end of its binlog file, %d", o.Position, s.files[i].Offset), false
	}
	return "", false
}

// cannotPlace reports whether the offset is another server's, and means nothing here.
func (s *server) cannotPlace(o *storedOffset) bool {
	return (o.gtids == nil || !s.hasGTIDs()) && o.identity != "" && o.identity != s.identity
}

// isAnother reports whether the offset's place is in another log than the server's.
func (s *server) isAnother(o *storedOffset) bool {
	return o.gtids != nil && (o.identity != "" && o.identity != s.identity || comparePlaces(o.Position, s.end.Position) > 0)
}

// A start is how a task begins.
type start struct {
	// rows is set if the tables are read.
	rows bool
	// resume is where the stream goes on. If it is nil, the stream starts where the
	// definitions are read.
	resume *storedOffset
	// afresh is set if readers of the trail cannot go on from where they are.
	afresh  bool
	warning string
}

const gapCure = "To read the tables again, set snapshot.mode=when_needed, or stop the connector and delete its offsets"

func gapError(gap error) error { return fmt.Errorf("changes would be missed: %w. %s", gap, gapCure) }

// decide chooses the start.
func (m mode) decide(o *storedOffset, s *server) (start, error) {
	fresh := start{rows: m.Snapshots, afresh: true}
	switch {
	case o == nil && m.needsOffset:
		return start{}, errors.New("snapshot.mode=recovery goes on from an offset, and the connector has none; set it to initial or no_data")
	case o == nil:
		return fresh, nil
	case o.snapshotting && !m.Snapshots:
		fresh.warning = "The connector stopped during its snapshot, and snapshot.mode now allows none, so the topics lack rows"
		return fresh, nil
	case !m.Streams && (o.snapshotting || m.Always):
		return fresh, nil
	case !m.Streams:
		return start{resume: o}, nil
	}
	gap, lags := s.gap(o)
	switch {
	case gap == "" || m.ignoresGap && !o.snapshotting && !m.Always && !s.cannotPlace(o):
		return m.goOn(o, s), nil
	case lags:
		return start{}, startOver{errors.New("waiting for the server to catch up: " + gap)}
	case m.Recovers || m.Always || o.snapshotting:
		if fresh.warning = "Going on as the settings ask, although changes have been missed: " + gap; fresh.rows {
			fresh.warning = "Reading the tables again, because " + gap + ". Rows that were deleted meanwhile stay in the topics"
		}
		return fresh, nil
	}
	return start{}, gapError(errors.New(gap))
}

// goOn keeps the offset's position also for a snapshot: only the stream from
// there has the deletes of rows that were published before.
func (m mode) goOn(o *storedOffset, s *server) start {
	next := start{rows: o.snapshotting || m.Always, resume: new(*o), afresh: m.Always && !o.snapshotting}
	if !s.hasGTIDs() {
		next.resume.gtids = nil
	}
	// The trail may list commits beyond the offset, which this log has at other
	// places, or not at all.
	if s.isAnother(next.resume) {
		next.afresh, next.resume.Position = true, s.oldest()
		next.resume.generation++
	}
	// MariaDB sends the statements only if it is asked to, and they count as events.
	if s.MariaDB && o.partial && !o.inherited && o.withQueries != m.withQueries {
		next.afresh = true
	}
	// Where a new epoch begins, a transaction that is partly published begins again.
	if next.afresh {
		next.resume.position, next.resume.loadEnd = next.resume.whole(), binlog.Position{}
	}
	return next
}
