package reload

import (
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
)

// A rowNamer tells which row a read or a change is of. The key of its events cannot do
// that alone, since many rows may share one that the settings have chosen. The zero
// rowNamer goes by that key.
type rowNamer struct {
	own []envelope.Field
	// suffices is set if no two rows are equal in those.
	suffices bool
}

func (l *Layout) namer() rowNamer {
	own := l.Events.FieldsAt(l.OwnKey)
	return rowNamer{own, own != nil && l.Unique}
}

// name fails for a row that lacks a value which it needs.
func (n rowNamer) name(t *capture.Table, row []envelope.Value) (_ string, ok bool) {
	name, ok := t.AppendFields(nil, row, n.own)
	if n.suffices || !ok {
		return string(name), ok
	}
	return string(t.AppendKey(name, row)), t.KnowsKey(row)
}

// of names a row that was read.
func (n rowNamer) of(row Row) string {
	name, _ := n.name(row.Table, row.Values) // a read has every value
	return name
}
