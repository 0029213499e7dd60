package survey

import (
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// SampleMicros is the time of every sample: 2026-01-01 12:00 UTC.
const SampleMicros = 1_767_268_800_000_000

// sink lends every emitter of a survey its one batch, which is never sent.
type sink struct {
	connect.Output
	batch *connect.Batch
}

func (s sink) NewBatch() *connect.Batch                      { return s.batch }
func (sink) Meter(create func() connect.Meter) connect.Meter { return create() }

// Emitter returns one for the source blocks of samples.
func (s *Survey) Emitter(rules *capture.Rules) *capture.Emitter {
	if s.Samples == nil {
		s.Samples = &connect.Batch{Spans: []connect.Span{{Commit: offsets.Commit{Low: 1}, Ends: true, Micros: SampleMicros}}}
	}
	e := rules.NewEmitter(sink{batch: s.Samples})
	e.OpenSpan(s.Samples.Spans[0], false)
	return e
}

func (s *Survey) addSample(p Planned) {
	row := p.Emitter.NewRow(p.Events)
	for slot, schema := range p.Schemas {
		row[slot] = madeUp(schema)
	}
	b := s.Samples
	b.Records = append(b.Records, p.Emitter.Sample(p.Events, row, p.Source))
	b.Changes = append(b.Changes, connect.Change{Table: p.Events.Name(), Op: capture.OpCreate[0], First: int32(len(b.Records) - 1), End: int32(len(b.Records))})
	b.Spans[0].Changes++
}

var sampleTime = time.UnixMicro(SampleMicros).UTC()

// samplesByName go by the last part of a schema's name.
var samplesByName = map[string]envelope.Value{
	"Date": envelope.Int(sampleTime.Unix() / 86_400), "Year": envelope.Int(int64(sampleTime.Year())),
	"Time": envelope.Int(12 * 3_600e3), "MicroTime": envelope.Int(12 * 3_600e6), "NanoTime": envelope.Int(12 * 3_600e9),
	"Timestamp": envelope.Int(sampleTime.UnixMilli()), "MicroTimestamp": envelope.Int(SampleMicros), "NanoTimestamp": envelope.Int(sampleTime.UnixNano()),
	"ZonedTimestamp": envelope.String("2026-01-01T12:00:00Z"), "ZonedTime": envelope.String("12:00:00Z"), "Interval": envelope.String("P0Y0M1DT0H0M0S"),
	"IsoDate": envelope.String("2026-01-01Z"), "IsoTime": envelope.String("12:00:00Z"), "IsoTimestamp": envelope.String("2026-01-01T12:00:00Z"),
	"Json": envelope.String("{}"), "Xml": envelope.String("<a/>"), "Uuid": envelope.String("123e4567-e89b-42d3-a456-426614174000"),
}

// madeUp gives a value that a column could have. No row is read, so a sample shows nobody's data.
func madeUp(s *envelope.Schema) envelope.Value {
	if labels, ok := s.Param("allowed"); ok && s.Type == envelope.TypeString {
		first, _, _ := strings.Cut(labels, ",")
		return envelope.String(first)
	}
	var v envelope.Value
	switch s.Type {
	case envelope.TypeBoolean:
		return envelope.Bool(true)
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return envelope.Float(1.5)
	case envelope.TypeBytes:
		return envelope.Bytes([]byte{1})
	case envelope.TypeArray:
		return envelope.List([]envelope.Value{madeUp(s.Elem)})
	case envelope.TypeMap:
		return envelope.List([]envelope.Value{madeUp(s.Key), madeUp(s.Elem)})
	case envelope.TypeStruct:
		fields := make([]envelope.Value, len(s.Fields))
		for i, f := range s.Fields {
			fields[i] = madeUp(f.Schema)
		}
		return envelope.List(fields)
	case envelope.TypeString:
		v = envelope.String("1") // which also passes for a number
	default:
		v = envelope.Int(1)
	}
	if named := samplesByName[s.Name[strings.LastIndexByte(s.Name, '.')+1:]]; named.Kind() == v.Kind() {
		return named
	}
	return v
}
