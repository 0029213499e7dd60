package postgres

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// A mode is what the settings want of a start.
type mode struct {
	capture.Mode
	// ignoresGap streams on after a gap.
	ignoresGap bool
	// slotMayLead accepts a slot that was confirmed past the offset.
	slotMayLead bool
}

func modeOf(cfg connect.Config) mode {
	m := mode{Mode: capture.ModeOf(cfg, snapshotMode.Get(cfg))}
	strategy := mismatchStrategy.Get(cfg)
	m.ignoresGap = strategy == "trust_slot" || strategy == "trust_greater_lsn" || !checkPosition.Get(cfg)
	m.slotMayLead = flushMode.Get(cfg) == "connector_and_driver"
	return m
}

// A server is what a start needs to know of the database.
type server struct {
	lineage
	version int // as in server_version_num
	standby bool
	end     lsn // of its log
	// forks tells where each earlier timeline of its history ended.
	forks map[int64]lsn

	slotName string
	slot     *slot // nil if there is none
	// publication is the name of the connector's, if it exists.
	publication string
}

// gap says why the server cannot replay all that follows an offset, or is "".
func (s *server) gap(o *storedOffset) string {
	fork, inHistory := s.forks[o.timeline]
	switch {
	case o.system != "" && o.system != s.system:
		return fmt.Sprintf("the offset belongs to database system %s, and this is %s", o.system, s.system)
	case s.slot == nil:
		return fmt.Sprintf("replication slot %s does not exist", s.slotName)
	case s.slot.lost:
		return fmt.Sprintf("the server has invalidated replication slot %s, as it does beyond max_slot_wal_keep_size", s.slotName)
	case o.timeline != 0 && o.timeline != s.timeline && (!inHistory || fork < o.reach()):
		return fmt.Sprintf("position %s of timeline %d is not in the history of this server, which is on timeline %d, so published changes may have been undone", o.reach(), o.timeline, s.timeline)
	case o.reach() > s.end && !s.standby:
		return fmt.Sprintf("position %s is beyond the end of the server's log, %s", o.reach(), s.end)
	case s.publication == "":
		return "the publication does not exist, and a new one would not cover the changes made until now"
	case s.slotLeads(o) && !o.unsure:
		return fmt.Sprintf("the offset is at %s, and replication slot %s has moved on to %s", o.boundary, s.slotName, s.slot.confirmed)
	}
	return ""
}

func (s *server) slotLeads(o *storedOffset) bool { return s.slot.confirmed > o.boundary }

// earliest names the first position that can be replayed, if there is one.
func (s *server) earliest() string {
	if s.slot == nil || s.slot.lost {
		return ""
	}
	return fmt.Sprintf("; the earliest position that can be replayed is %s (lsn %d)", s.slot.confirmed, uint64(s.slot.confirmed))
}

// A start is how a task begins.
type start struct {
	snapshot bool
	// resume is where the stream goes on. If it is nil, the stream starts at the
	// snapshot's point, or without a snapshot at the slot's.
	resume *storedOffset
	// afresh is set if readers of the trail cannot go on from where they are.
	afresh  bool
	warning string
}

const gapCure = "To read the tables again, set snapshot.mode=when_needed, or stop the connector and delete its offsets. To go on without the missed changes, set offset.mismatch.strategy=trust_slot"

func gapError(gap string) error {
	return errors.New("changes would be missed: " + gap + ". " + gapCure)
}

// decide chooses the start. s is not looked at if the mode does not stream.
func (m mode) decide(o *storedOffset, s *server) (start, error) {
	switch {
	case o == nil:
		return start{snapshot: m.Snapshots}, nil
	case o.snapshotting && !m.Snapshots:
		return start{}, errors.New("the connector stopped during its snapshot, and snapshot.mode now allows none; set it to initial, or stop the connector and delete its offsets")
	case !m.Streams:
		return start{snapshot: o.snapshotting || m.Always}, nil
	}
	if o.unsure && (m.Always || m.Recovers) && !m.slotMayLead {
		// The stream could only fail on a gap, where these modes can cure it.
		o = new(*o)
		o.unsure = false
	}
	gap := s.gap(o)
	// Where a new epoch begins, a transaction that is partly published begins again.
	whole := &storedOffset{position: position{boundary: o.boundary}, lastCommit: o.lastCommit, micros: o.micros}
	switch {
	case gap == "" && o.snapshotting:
		// An interrupted snapshot keeps its first position: only the stream from
		// there has the deletes of rows that it has published.
		return start{snapshot: true, resume: o}, nil
	case gap == "" && m.Always:
		return start{snapshot: true, resume: whole, afresh: true}, nil
	case gap == "" && o.timeline != 0 && o.timeline != s.timeline:
		// The trail may list commits beyond the offset that the failover has undone,
		// and the new timeline uses their positions again.
		return start{resume: whole, afresh: true}, nil
	case gap == "":
		return start{resume: o}, nil
	case m.slotMayLead && !o.snapshotting && !m.Always && s.slot != nil && s.gap(&storedOffset{position: o.position, lineage: o.lineage, unsure: true}) == "":
		return start{resume: &storedOffset{position: position{boundary: s.slot.confirmed}, lastCommit: o.lastCommit, micros: o.micros, loadEnd: o.loadEnd},
			warning: "Going on from the slot, as lsn.flush.mode=connector_and_driver allows: " + gap}, nil
	case m.Recovers && m.Snapshots || m.Always || o.snapshotting:
		return start{snapshot: true, warning: "Reading the tables again, because " + gap + ". Rows that were deleted meanwhile stay in the topics"}, nil
	case m.ignoresGap || m.Recovers:
		return start{warning: "Going on as the settings ask, although changes may have been missed: " + gap}, nil
	}
	return start{}, gapError(gap)
}
