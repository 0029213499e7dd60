package pipeline

import (
	"context"
	"fmt"
)

// checkPartition is for a record whose own partition is above all that tp is
// known to have. The client would fail it in a way that is tried again for ever.
func (t *topics) checkPartition(ctx context.Context, tp *topic, partition int32) error {
	described, err := t.describe(ctx, tp.name, false)
	if err != nil {
		return fmt.Errorf("look up topic %s: %w", tp.name, retryUnlessRefused(err))
	}
	if tp.lastPartition = int32(len(described.Partitions)) - 1; partition > tp.lastPartition {
		return fmt.Errorf("a processor or a transform chose partition %d of topic %s, which has only %d; add partitions, or choose a lower one",
			partition, tp.name, len(described.Partitions))
	}
	return nil
}
