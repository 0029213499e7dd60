package restproxy

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

const mostRecords = 1024 // in a request

// A lane holds the records of one topic that have no verdict yet.
//
// The proxy sends the records of a request independently: one can fail, or be
// retried, while a later one is written. So a request has at most one record of a
// key. Records without a key, such as a truncation, can concern every key, and
// never share a request with those that have one. Among themselves they do, or a
// table without a key would take a request for each row; if the reports show that
// one was overtaken, those behind it are sent again.
type lane struct {
	topic   string
	pending []*kgo.Record
	// limit is the most records in a request. It falls when sharing one does harm.
	limit int
	// suspects were refused. A broker refuses a whole batch for one record, and a
	// gateway a whole request for its size, so each goes alone for a verdict of its own.
	suspects map[*kgo.Record]bool

	request []*kgo.Record
	answer  answer
}

func newLane(topic string) *lane {
	return &lane{topic: topic, limit: mostRecords, suspects: map[*kgo.Record]bool{}}
}

// choose fills the next request.
func (l *lane) choose() {
	first := l.pending[0]
	if l.request = append(l.request[:0], first); l.suspects[first] {
		return
	}
	taken := map[string]bool{string(first.Key): true}
	for _, r := range l.pending[1:] {
		if len(l.request) == l.limit || (r.Key == nil) != (first.Key == nil) || l.suspects[r] {
			return
		}
		if r.Key == nil || !taken[string(r.Key)] {
			taken[string(r.Key)] = true
			l.request = append(l.request, r)
		}
	}
}

// settle takes the answer to the request. trouble, if any, is a reason to wait
// before the next.
func (l *lane) settle(skip func(*kgo.Record, error) error) (trouble, err error) {
	trouble = l.answer.cut
	done := make(map[*kgo.Record]bool, len(l.request))
	last := map[int32]int64{} // the offset of each partition's latest record without a key
	overtaken := false
	for i, r := range l.request {
		rep := l.answer.turnedDown
		if i < len(l.answer.reports) {
			rep = &l.answer.reports[i]
		}
		if rep == nil {
			break
		}
		switch v := rep.verdict(); {
		case v == written:
			if err := rep.checkPlace(r); err != nil {
				return nil, err
			}
			if r.Key == nil {
				before, follows := last[r.Partition]
				overtaken = overtaken || follows && rep.Offset <= before
				last[r.Partition] = rep.Offset
			}
			if !overtaken {
				r.Offset, done[r] = rep.Offset, true
			}
		case v == again:
			if trouble == nil {
				trouble = rep.failure()
			}
		case !l.suspects[r]:
			// After a whole request was turned down, smaller ones find the cause sooner.
			l.suspects[r] = rep != l.answer.turnedDown || len(l.request) == 1
		case v == refused:
			return nil, fmt.Errorf("produce to topic %s through the REST proxy: %w", l.topic, rep.failure())
		default:
			if err := skip(r, fmt.Errorf("the REST proxy refuses the record for topic %s: %w", l.topic, rep.failure())); err != nil {
				return nil, err
			}
			done[r] = true
		}
		overtaken = overtaken || r.Key == nil && !done[r]
	}
	if overtaken || len(done) == 0 {
		l.limit = max(len(l.request)/2, 1)
	} else {
		l.limit = min(l.limit*2, mostRecords)
	}
	l.pending = slices.DeleteFunc(l.pending, func(r *kgo.Record) bool { return done[r] })
	return trouble, nil
}
