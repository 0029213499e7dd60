package trail

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A batch is a record batch as the broker sent it. It is inflated only when its
// turn comes, since a megabyte from the wire can stand for hundreds.
type batch struct {
	first, last int64
	raw         []byte
}

// The parts of a batch's header, by their offsets in it.
const (
	atLength     = 8
	atMagic      = 16
	atAttributes = 22 // the low byte
	atLastDelta  = 23
	atProducer   = 43
	headerSize   = 61

	transactional = 0x10
	control       = 0x20
)

// split returns the whole batches of a fetch from offset, without the markers and
// the transactions that it names as aborted, and the offset that follows them
// all. They borrow nothing from the response.
func split(p *kmsg.FetchResponseTopicPartition, offset int64) (batches []batch, next int64, err error) {
	next, aborted := offset, p.AbortedTransactions
	for rest := p.RecordBatches; len(rest) > atMagic; {
		size := atLength + 4 + int64(binary.BigEndian.Uint32(rest[atLength:]))
		if size > int64(len(rest)) { // cut off at the fetch's limit
			break
		}
		if size < headerSize || rest[atMagic] != 2 {
			return nil, 0, fmt.Errorf("the batch at offset %d is not in the format of Kafka 0.11 and later", next)
		}
		raw, first := rest[:size], int64(binary.BigEndian.Uint64(rest))
		last, producer := first+int64(binary.BigEndian.Uint32(raw[atLastDelta:])), int64(binary.BigEndian.Uint64(raw[atProducer:]))
		covers := func(a kmsg.FetchResponseTopicPartitionAbortedTransaction) bool {
			return a.ProducerID == producer && a.FirstOffset <= first
		}
		switch {
		case raw[atAttributes]&control != 0: // a producer's first marker after the start of a transaction ends it
			aborted = slices.DeleteFunc(aborted, covers)
		case raw[atAttributes]&transactional != 0 && slices.ContainsFunc(aborted, covers):
		case last >= offset:
			batches = append(batches, batch{first, last, bytes.Clone(raw)})
		}
		rest, next = rest[size:], max(next, last+1)
	}
	return batches, next, nil
}

var decompressor = kgo.DefaultDecompressor()

const recordSize = int(unsafe.Sizeof(kgo.Record{}))

// inflate returns the batch's records from an offset on, and the memory that
// they hold.
func (b batch) inflate(p partition, from int64) (records []*kgo.Record, size int, err error) {
	fetched, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{Topic: p.topic, Partition: p.index, Offset: from},
		&kmsg.FetchResponseTopicPartition{Partition: p.index, RecordBatches: b.raw}, decompressor,
		func(m kgo.FetchBatchMetrics) { size = m.UncompressedBytes + m.NumRecords*recordSize })
	if fetched.Err != nil {
		return nil, 0, fmt.Errorf("decode the batch at offset %d of %s, partition %d: %w", b.first, p.topic, p.index, fetched.Err)
	}
	return fetched.Records, size, nil
}
