package replicator

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// fetchBuffers lets the consumer decode into the memory of records that have been
// copied and recycled. Otherwise the collector takes a quarter of a task's time.
type fetchBuffers struct{ bytes, records sync.Pool }

var (
	_ kgo.PoolDecompressBytes = (*fetchBuffers)(nil)
	_ kgo.PoolRecords         = (*fetchBuffers)(nil)
)

// mostSlack is how many times larger than needed a buffer may be. A fetch can have
// thousands of small batches, and each would hold a buffer that a large one has left.
const mostSlack = 4

// usualRatio is a guess at how much a batch swells. The client grows a buffer that is too small.
const usualRatio = 6

func (f *fetchBuffers) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	return take[byte](&f.bytes, len(compressed), usualRatio*len(compressed))
}

func (f *fetchBuffers) PutDecompressBytes(b []byte) { f.bytes.Put(&b) }

func (f *fetchBuffers) GetRecords(n int) []kgo.Record { return take[kgo.Record](&f.records, n, n+n/8) }

func (f *fetchBuffers) PutRecords(r []kgo.Record) { f.records.Put(&r) }

// take returns an empty slice with room for least, and for usual if it is a new one.
func take[T any](pool *sync.Pool, least, usual int) []T {
	if s, ok := pool.Get().(*[]T); ok && cap(*s) >= least && cap(*s) <= mostSlack*usual {
		return (*s)[:0]
	}
	return make([]T, 0, usual)
}
