package sqlserver

import (
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
)

const connectorName = "sqlserver"

// The slots of the source block that are SQL Server's own.
const (
	sourceSchema = capture.SourceOwn + iota
	sourceTable
	sourceChange
	sourceCommit
	sourceSerial
)

var sourceBlock = capture.SourceSchema(connectorName,
	capture.Field("schema", capture.Text), capture.Field("table", capture.Text),
	capture.Field("change_lsn", capture.OptionalText), capture.Field("commit_lsn", capture.OptionalText), capture.Field("event_serial_no", capture.OptionalLong))

// source makes the block of a row. Those of a snapshot have only a commit LSN.
func (r *reader) source(id capture.TableID, micros int64, k key, serial int64) []envelope.Value {
	v, a := r.emitter.NewSource(sourceBlock, id.Database, micros), r.emitter.Arena()
	v[sourceSchema], v[sourceTable] = envelope.String(id.Schema), envelope.String(id.Name)
	if v[sourceCommit], v[sourceChange] = k.commit.value(a), k.sequence.value(a); !k.sequence.isZero() {
		v[sourceSerial] = envelope.Int(serial)
	}
	return v
}

func (l lsn) value(a *envelope.Arena) envelope.Value {
	if l.isZero() {
		return envelope.Value{}
	}
	return envelope.Bytes(a.Keep(l.append(a.Reserve(lsnLength))))
}

// describe says where a record came from.
func describe(rec *envelope.Record) string {
	source := capture.SourceOf(rec)
	if source == nil {
		return "a record for " + rec.Shape.Topic
	}
	what := "a row"
	if rec.Shape.Value.FieldIndex("ddl") >= 0 {
		what = "the definition"
	}
	return fmt.Sprintf("%s of table %s.%s.%s at %s", what, source[capture.SourceDatabase].Text(), source[sourceSchema].Text(), source[sourceTable].Text(), source[sourceCommit].Text())
}
