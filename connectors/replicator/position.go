package replicator

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"

	"github.com/spoorcdc/spoor/offsets"
)

const noEpoch = -1

// A position is where the copy of a partition goes on.
type position struct {
	next int64
	// epoch is the leader's for the record before next. It shows whether the source
	// has since lost that record, and given its offset to another.
	epoch int32
	// topicID is empty where the broker has none, or a user has set the position.
	topicID string
	// untouched is set until just before the first record is written.
	untouched bool
}

func idText(id [16]byte) string {
	if id == [16]byte{} {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(id[:])
}

func parsePosition(o offsets.Offset) (position, error) {
	p := position{epoch: noEpoch}
	_, sound := o["offset"]
	for key, value := range o {
		n, isNumber := value.(int64)
		var ok bool
		switch key {
		case "offset":
			p.next, ok = n, isNumber && n >= 0
		case "leader_epoch":
			p.epoch, ok = int32(n), isNumber && n >= noEpoch && n <= math.MaxInt32
		case "topic_id":
			p.topicID, ok = value.(string)
		case "untouched":
			p.untouched, ok = value.(bool)
		}
		sound = sound && ok
	}
	if !sound {
		return p, errors.New(`an offset of the replicator is as {"offset":42}, with the next record to copy; it may also have leader_epoch, topic_id and untouched`)
	}
	return p, nil
}

// A stream is one partition that a task copies.
type stream struct {
	topic     *topic
	partition int32
	key       offsets.Partition
	position
	// fetched is set once the source has answered for it.
	fetched bool
}

func (s *stream) String() string {
	return fmt.Sprintf("partition %d of source topic %s", s.partition, s.topic.name)
}

func (s *stream) entry() offsets.Entry {
	o := offsets.Offset{"offset": s.next}
	if s.epoch != noEpoch {
		o["leader_epoch"] = int64(s.epoch)
	}
	if s.topicID != "" {
		o["topic_id"] = s.topicID
	}
	if s.untouched {
		o["untouched"] = true
	}
	return offsets.Entry{Partition: s.key, Offset: o}
}

// check says whether the position lies in the partition as it is now.
func (s *stream) check(topicID string, start, end int64) error {
	switch {
	case s.topicID != "" && topicID != "" && s.topicID != topicID:
		return s.gone(start, "the topic was deleted and made anew, or this is another cluster")
	case s.next < start:
		return s.gone(start, fmt.Sprintf("retention or a deletion has removed offsets %d to %d before they were copied", s.next, start-1))
	case s.next > end:
		return s.gone(end, fmt.Sprintf("it ends at offset %d, so it has lost records that were copied", end))
	}
	return nil
}

func (s *stream) gone(resumeAt int64, why string) error {
	return fmt.Errorf("%s cannot go on at offset %d: %s. To accept that, stop the connector, PATCH its offsets with "+
		`{"offsets":[{"partition":{"topic":%q,"partition":%d},"offset":{"offset":%d}}]}`+
		", and resume it. For a true copy, stop it, delete topic %s in the target and these offsets, and resume it",
		s, s.next, why, s.topic.name, s.partition, resumeAt, s.topic.target)
}
