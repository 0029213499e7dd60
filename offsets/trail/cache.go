package trail

import (
	"bytes"
	"iter"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

const (
	// cacheBytes bounds the records that have been fetched and not handed out.
	cacheBytes = 64 << 20
	// lookahead is how many upcoming records decide which partitions a fetch covers.
	lookahead = 4096
	// A partition's part of a fetch lies between these.
	leastFetch, mostFetch = 32 << 10, 4 << 20
)

// A cache holds, for each partition in use, one stretch of records ahead of the
// consumer. It decides what to fetch and what to drop, and does no I/O.
type cache struct {
	limit, held int
	stretches   map[partition]*stretch
}

// A stretch has every record that a partition had from one offset up to another.
type stretch struct {
	from, to int64
	// records come first, and hold inflated bytes between them.
	records  []*kgo.Record
	inflated int
	// batches follow, and have raw bytes.
	batches []batch
	raw     int
}

func newCache(limit int) *cache { return &cache{limit: limit, stretches: map[partition]*stretch{}} }

func partitionOf(ref format.Ref) partition { return partition{ref.Topic, ref.TopicTag, ref.Partition} }

func (s *stretch) covers(offset int64) bool { return s != nil && s.from <= offset && offset < s.to }

func (s *stretch) size() int { return s.inflated + s.raw }

// take hands out a record, and forgets those before it in its partition. It
// returns nil if the record has to be fetched.
func (c *cache) take(ref format.Ref) (*kgo.Record, error) {
	p := partitionOf(ref)
	s := c.stretches[p]
	if !s.covers(ref.Offset) {
		return nil, nil
	}
	c.held -= s.size()
	record, err := s.take(p, ref.Offset)
	if record == nil || s.size() == 0 {
		delete(c.stretches, p)
	} else {
		c.held += s.size()
	}
	if c.held > c.limit {
		c.shrink()
	}
	if record == nil && err == nil {
		err = removedError(ref, "compaction has removed it, and the topic's min.compaction.lag.ms must exceed a consumer's longest delay")
	}
	return record, err
}

func (s *stretch) take(p partition, offset int64) (record *kgo.Record, err error) {
	for len(s.records) > 0 && s.records[0].Offset < offset {
		s.records = s.records[1:]
	}
	for len(s.records) == 0 && len(s.batches) > 0 {
		b := s.batches[0]
		s.batches[0] = batch{}
		if s.batches, s.raw = s.batches[1:], s.raw-len(b.raw); b.last >= offset {
			if s.records, s.inflated, err = b.inflate(p, offset); err != nil {
				return nil, err
			}
		}
	}
	if len(s.records) == 0 || s.records[0].Offset != offset {
		return nil, nil
	}
	record, s.from = s.records[0], offset+1
	if s.records = s.records[1:]; len(s.records) == 0 {
		s.records, s.inflated = nil, 0
	}
	return record, nil
}

// plan says what to fetch for a record that is missing: that record first, and
// then the partitions of upcoming ones that have run low.
func (c *cache) plan(missing format.Ref, upcoming iter.Seq[format.Ref]) (wants []want, each int) {
	firsts, seen, n := []format.Ref{missing}, map[partition]bool{partitionOf(missing): true}, 0
	for ref := range upcoming {
		if p := partitionOf(ref); !seen[p] {
			firsts, seen[p] = append(firsts, ref), true
		}
		if n++; n == lookahead {
			break
		}
	}
	// A quarter of the limit, since the batches in use take more once inflated.
	each = min(max(c.limit/4/max(len(firsts), len(c.stretches)), leastFetch), mostFetch)
	for _, ref := range firsts {
		p := partitionOf(ref)
		if s := c.stretches[p]; !s.covers(ref.Offset) {
			wants = append(wants, want{p, ref.Offset})
		} else if s.raw < each/2 {
			wants = append(wants, want{p, s.to})
		}
	}
	return wants, each
}

// put stores what a fetch gave, up to the offset next. The limit is restored by
// the take that follows.
func (c *cache) put(w want, batches []batch, next int64) {
	s := c.stretches[w.partition]
	if s == nil || s.to != w.offset {
		if s != nil {
			c.held -= s.size()
		}
		s = &stretch{from: w.offset}
		c.stretches[w.partition] = s
	}
	for _, b := range batches {
		s.raw, c.held = s.raw+len(b.raw), c.held+len(b.raw)
	}
	s.batches, s.to = append(s.batches, batches...), next
}

// shrink cuts every stretch to an equal share of half the limit. Dropping whole
// stretches instead would cost a fetch for each record, when the changes go
// round more partitions than fit.
func (c *cache) shrink() {
	share := c.limit / 2 / len(c.stretches)
	c.held = 0
	for p, s := range c.stretches {
		if s.cut(share); s.size() == 0 {
			delete(c.stretches, p)
		}
		c.held += s.size()
	}
}

func (s *stretch) cut(share int) {
	for len(s.batches) > 0 && s.size() > share {
		last := len(s.batches) - 1
		s.raw, s.to = s.raw-len(s.batches[last].raw), s.batches[last].first
		s.batches[last], s.batches = batch{}, s.batches[:last]
	}
	if s.inflated <= share {
		return
	}
	// Copies, because any one record would keep its whole batch in memory.
	all := s.records
	s.records, s.inflated = nil, 0
	for _, r := range all {
		size := sizeOf(r)
		if s.inflated+size > share {
			s.to = r.Offset
			return
		}
		s.records, s.inflated = append(s.records, detach(r)), s.inflated+size
	}
}

func sizeOf(r *kgo.Record) int {
	size := recordSize + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

func detach(r *kgo.Record) *kgo.Record {
	copied := *r
	copied.Key, copied.Value, copied.Headers = bytes.Clone(r.Key), bytes.Clone(r.Value), nil
	for _, h := range r.Headers {
		copied.Headers = append(copied.Headers, kgo.RecordHeader{Key: strings.Clone(h.Key), Value: bytes.Clone(h.Value)})
	}
	return &copied
}
