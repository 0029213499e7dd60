package postgres

import (
	"fmt"
	"strconv"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
)

// The slots of the source block that are PostgreSQL's own.
const (
	sourceSchema = capture.SourceOwn + iota
	sourceTable
	sourceXID
	sourceLSN
	sourceXmin
	sourceOrigin
	sourceOriginLSN
)

var sourceBlock = capture.SourceSchema(sourceName,
	capture.Field("schema", capture.Text), capture.Field("table", capture.Text),
	capture.Field("txId", capture.OptionalLong), capture.Field("lsn", capture.OptionalLong), capture.Field("xmin", capture.OptionalLong),
	capture.Field("origin", capture.OptionalText), capture.Field("origin_lsn", capture.OptionalLong))

// A stamp is what the source blocks of one transaction or snapshot share.
type stamp struct {
	database                     string
	micros                       int64
	xid, xmin, origin, originLSN envelope.Value

	sequence    [48]byte // starts with the part of source.sequence before the event's LSN
	sequenceLen int
}

// setLastCommit sets the first half of source.sequence.
func (s *stamp) setLastCommit(at lsn) {
	b := append(s.sequence[:0], `[null,"`...)
	if at != 0 {
		b = append(strconv.AppendUint(append(s.sequence[:0], `["`...), uint64(at), 10), `","`...)
	}
	s.sequenceLen = len(b)
}

func (s *stamp) source(e *capture.Emitter, id capture.TableID, at lsn) []envelope.Value {
	v, a := e.NewSource(sourceBlock, s.database, s.micros), e.Arena()
	sequence := append(a.Reserve(len(s.sequence)), s.sequence[:s.sequenceLen]...)
	v[capture.SourceSequence] = envelope.Bytes(a.Keep(append(strconv.AppendUint(sequence, uint64(at), 10), `"]`...)))
	v[sourceSchema], v[sourceTable], v[sourceLSN] = envelope.String(id.Schema), envelope.String(id.Name), envelope.Int(int64(at))
	v[sourceXID], v[sourceXmin], v[sourceOrigin], v[sourceOriginLSN] = s.xid, s.xmin, s.origin, s.originLSN
	return v
}

// describe says where a record came from.
func describe(rec *envelope.Record) string {
	source := capture.SourceOf(rec)
	if source == nil {
		return "a record for " + rec.Shape.Topic
	}
	at := lsn(source[sourceLSN].Int())
	if source[sourceTable].Text() == "" {
		return fmt.Sprintf("the logical message at %s", at)
	}
	return fmt.Sprintf("a row of table %s.%s at %s", source[sourceSchema].Text(), source[sourceTable].Text(), at)
}
