package mysql

import (
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

// The slots of the source block that are MySQL's own.
const (
	sourceTable = capture.SourceOwn + iota
	sourceServerID
	sourceGTID
	sourceFile
	sourcePos
	sourceRow
	sourceThread
	sourceQuery
)

func sourceSchema(connector string) *envelope.Schema {
	return capture.SourceSchema(connector,
		capture.Field("table", capture.OptionalText), capture.Field("server_id", capture.Long), capture.Field("gtid", capture.OptionalText),
		capture.Field("file", capture.Text), capture.Field("pos", capture.Long), capture.Field("row", envelope.Required(envelope.TypeInt32)),
		capture.Field("thread", capture.OptionalLong), capture.Field("query", capture.OptionalText))
}

// A stamp is what a source block says besides the table.
type stamp struct {
	micros      int64
	serverID    uint32
	at          binlog.Position
	row         int64
	thread      envelope.Value
	gtid, query text
}

// A text is one that many records share. Each batch gets one copy.
type text struct {
	bytes  []byte
	copied envelope.Value
}

func (t *text) set(b []byte) { t.bytes, t.copied = append(t.bytes[:0], b...), envelope.Value{} }

// value is null for no text.
func (t *text) value(a *envelope.Arena) envelope.Value {
	if len(t.bytes) > 0 && t.copied.IsNull() {
		t.copied = envelope.Bytes(a.Copy(t.bytes))
	}
	return t.copied
}

func (t *task) source(s *stamp, name ddl.Name) []envelope.Value {
	v, a := t.emitter.NewSource(t.sourceBlock, name.Database, s.micros), t.emitter.Arena()
	if name.Table != "" {
		v[sourceTable] = envelope.String(name.Table)
	}
	v[sourceServerID], v[sourceGTID], v[sourceThread], v[sourceQuery] = envelope.Int(int64(s.serverID)), s.gtid.value(a), s.thread, s.query.value(a)
	v[sourceFile], v[sourcePos], v[sourceRow] = envelope.String(s.at.File), envelope.Int(int64(s.at.Offset)), envelope.Int(s.row)
	return v
}

// describe says where a record came from.
func describe(rec *envelope.Record) string {
	source := capture.SourceOf(rec)
	if source == nil {
		return "a record for " + rec.Shape.Topic
	}
	at := binlog.Position{File: source[sourceFile].Text(), Offset: uint64(source[sourcePos].Int())}
	if rec.Shape.Value.FieldIndex("ddl") >= 0 {
		return fmt.Sprintf("the schema change at %v", at)
	}
	return fmt.Sprintf("a row of table %s.%s at %v", source[capture.SourceDatabase].Text(), source[sourceTable].Text(), at)
}
