package pipeline

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
)

// Try runs a batch through the processor, the transforms and the converters of
// opts, with no broker. It lends show the records of each operation in turn, and
// stops at the first error. Their Partition is below 0 if the key decides.
func Try(ctx context.Context, opts Options, b *connect.Batch, show func(records []kgo.Record) error) error {
	p, err := startProcessing(ctx, opts)
	if err != nil {
		return err
	}
	defer p.close()
	f, c := newFlight(parcel{Batch: b}), newChain(opts)
	defer f.recycle()
	for p.operations.begin(b); p.operations.next < len(b.Records); f.empty() {
		index := p.operations.next
		records := b.Records[index : index+1]
		if op := p.operations.read(b.Records, index); op != nil {
			if records, err = p.call(f, index, op); isFault(err) {
				return err
			} else if err != nil {
				return fmt.Errorf("%s: %w", f.describe(index), err)
			}
		}
		for i := range records {
			if _, err := c.addRecord(ctx, f, index, &records[i]); err != nil {
				return fmt.Errorf("%s: %w", f.describe(index), err)
			}
		}
		if err := show(f.records); err != nil {
			return err
		}
	}
	return nil
}
