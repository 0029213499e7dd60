package pipeline

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// fullFlight cuts a batch into several flights when encoding swells it, as a
// schema in every record does.
const fullFlight = 512 << 10

// largeRecord is a size that Kafka may refuse, if a topic's limit is low.
const largeRecord = 8 << 10

// A flight is the encoded records of a batch, or of part of one, from their
// encoding until Kafka has answered for each.
type flight struct {
	batch parcel
	last  bool // of its batch

	arena   envelope.Arena
	records []kgo.Record
	origins []int    // of each record, its index in the batch
	topics  []*topic // and its topic
	bytes   int      // of keys, values and headers
	began   time.Time

	// needsSource is set if a record is large or has no key. Its refusal must tell where in the source it is.
	needsSource bool

	// Most records of a batch have the same headers, so they share one encoding.
	headerSlab []kgo.RecordHeader
	headers    struct {
		of      headerKind
		values  []envelope.Value
		encoded []kgo.RecordHeader
		bytes   int
	}

	unanswered atomic.Int32
	troubled   atomic.Bool              // rejected has an entry
	landed     chan struct{}            // gets a token when nothing is unanswered
	rejected   map[*kgo.Record]error    // the client's callbacks run one at a time
	onAnswer   func(*kgo.Record, error) // f.answer, bound once
}

var flights = sync.Pool{New: func() any {
	f := &flight{landed: make(chan struct{}, 1)}
	f.onAnswer = f.answer
	return f
}}

func newFlight(b parcel) *flight {
	f := flights.Get().(*flight)
	f.batch, f.began = b, time.Now()
	return f
}

// recycle is for a flight that has landed; the client may still read any other.
func (f *flight) recycle() {
	f.empty()
	f.batch = parcel{}
	flights.Put(f)
}

func (f *flight) empty() {
	f.arena.Reset()
	clear(f.records)
	clear(f.headerSlab)
	f.records, f.origins, f.topics, f.headerSlab = f.records[:0], f.origins[:0], f.topics[:0], f.headerSlab[:0]
	f.setHeaders(headerKind{}, nil, nil)
	f.last, f.bytes, f.needsSource, f.rejected = false, 0, false, nil
	f.troubled.Store(false)
}

func (f *flight) size() int { return f.arena.Size() + len(f.records)*int(unsafe.Sizeof(kgo.Record{})) }

// A headerKind is what decides a record's headers, beside their values.
type headerKind struct {
	*encoding
	keyLabeled, valueLabeled bool
}

func (f *flight) hasHeaders(kind headerKind, values []envelope.Value) bool {
	return f.headers.of == kind && unsafe.SliceData(f.headers.values) == unsafe.SliceData(values)
}

func (f *flight) newHeaders(n int) []kgo.RecordHeader {
	end := len(f.headerSlab) + n
	f.headerSlab = slices.Grow(f.headerSlab, n)[:end]
	return f.headerSlab[end-n : end : end]
}

func (f *flight) setHeaders(kind headerKind, values []envelope.Value, encoded []kgo.RecordHeader) {
	f.headers.of, f.headers.values, f.headers.encoded = kind, values, encoded
	f.headers.bytes = recordSize(&kgo.Record{Headers: encoded})
}

// add appends a record with the headers that were set last.
func (f *flight) add(origin int, rec *envelope.Record, key, value []byte) {
	partition := int32(anyPartition)
	if rec.Pinned {
		partition = rec.Partition
	}
	at := f.began
	if rec.Stamped {
		at = time.UnixMilli(rec.Timestamp)
	}
	f.records = append(f.records, kgo.Record{Topic: rec.Shape.Topic, Partition: partition, Key: key, Value: value, Headers: f.headers.encoded, Timestamp: at})
	f.origins = append(f.origins, origin)
	size := len(key) + len(value) + f.headers.bytes
	f.bytes, f.needsSource = f.bytes+size, f.needsSource || size >= largeRecord || key == nil
}

// setOut gives the time of their turn to records that were encoded before it.
func (f *flight) setOut(now time.Time) {
	f.began = now
	for i, origin := range f.origins {
		if !f.batch.Records[origin].Stamped {
			f.records[i].Timestamp = now
		}
	}
}

// describe says where the record at an index of the batch came from.
func (f *flight) describe(index int) string {
	switch b := f.batch; {
	case b.Records != nil && b.Describe != nil:
		return b.Describe(&b.Records[index])
	case b.Records != nil:
		return "a record for " + b.Records[index].Shape.Topic
	}
	for _, c := range f.batch.Changes {
		if int(c.First) <= index && index < int(c.End) && c.Table != "" {
			return "a row of table " + c.Table
		}
	}
	return "a record"
}

func (f *flight) answer(r *kgo.Record, err error) {
	if err != nil {
		f.reject(r, err)
	}
	f.countDown()
}

func (f *flight) reject(r *kgo.Record, err error) {
	if f.rejected == nil {
		f.rejected = map[*kgo.Record]error{}
	}
	f.rejected[r] = err
	f.troubled.Store(true)
}

func (f *flight) countDown() {
	if f.unanswered.Add(-1) == 0 {
		f.landed <- struct{}{}
	}
}

// A landing says where the record at an index of a batch is.
type landing struct {
	origin int
	ref    format.Ref
}

// appendLandings leaves out the records that were skipped.
func (f *flight) appendLandings(landed []landing) ([]landing, error) {
	for i := range f.records {
		r := &f.records[i]
		if r.Offset >= 0 {
			landed = append(landed, landing{f.origins[i], format.Ref{Topic: r.Topic, TopicTag: f.topics[i].tag, Partition: r.Partition, Offset: r.Offset}})
		} else if f.rejected[r] == nil {
			return nil, retryUnlessRefused(fmt.Errorf("a broker took a record for topic %s as a duplicate, and did not say where the first is", r.Topic))
		}
	}
	return landed, nil
}

func recordSize(r *kgo.Record) int {
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Key) + len(h.Value)
	}
	return n
}
