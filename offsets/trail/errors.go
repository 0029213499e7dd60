package trail

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

var (
	// ErrGap says that the trail no longer lists all that follows the consumer's
	// place: its retention has passed, or its topic was deleted.
	ErrGap = errors.New("the trail has a gap")
	// ErrRemoved says that a record which the trail lists is no longer in its
	// topic: retention or compaction has removed it, or the topic was deleted.
	ErrRemoved = errors.New("a record is gone")
	// ErrNoTrail says that a trail which is to be read to its end does not exist.
	ErrNoTrail = errors.New("the topic does not exist; check the connector's topic.prefix, that it has started, and that its trail.mode is not off")
	// ErrBookmark says that Config.From is none.
	ErrBookmark = errors.New("the bookmark is damaged, or from a later version of spoor")
)

const startOver = "start without a bookmark, and rebuild what was derived from the changes from a new snapshot or from the tables' topics"

func gapError(cause string) error {
	return fmt.Errorf("%w: %s; %s", ErrGap, cause, startOver)
}

func expiredError() error {
	return gapError("entries that this consumer had not read have expired, and trail.retention.ms must exceed a consumer's longest delay")
}

func removedError(ref format.Ref, cause string) error {
	return fmt.Errorf("%w: topic %s, partition %d, offset %d: %s; %s", ErrRemoved, ref.Topic, ref.Partition, ref.Offset, cause, startOver)
}
