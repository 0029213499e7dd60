package processors

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// A fact is what a journal field tells of an operation.
type fact int

const (
	entryType fact = iota
	commitTime
	transactionID
	user
)

var factNames = []string{"ENTTYP", "TIMSTAMP", "CCID", "USER"}

// A journal is the fields that an audit record has beside the row.
type journal []journalField

type journalField struct {
	fact fact
	name string
}

var (
	auditSettings = new(connect.Settings)

	journalFields = connect.Declare(auditSettings, "audit.jcfs", connect.List, parseJournal).Default(strings.Join(factNames, ",")).
			Doc("The journal fields: `ENTTYP` (the entry type), `TIMSTAMP`, `CCID` (the transaction id) and `USER`. " +
			"Each is named `A_` and that, unless it is renamed as in `ENTTYP->opType`.")
)

func parseJournal(text string) (j journal, err error) {
	for item := range strings.SplitSeq(text, ",") {
		from, to, _ := strings.Cut(item, "->")
		from = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(from)), "A_")
		f := journalField{fact(slices.Index(factNames, from)), cmp.Or(strings.TrimSpace(to), "A_"+from)}
		if f.fact < 0 {
			return nil, errors.New("list some of " + strings.Join(factNames, ", "))
		}
		if j.has(f.name) {
			return nil, fmt.Errorf("two fields are named %s", f.name)
		}
		j = append(j, f)
	}
	return j, nil
}

func (j journal) has(name string) bool {
	return slices.ContainsFunc(j, func(f journalField) bool { return f.name == name })
}

// after returns the schema of a struct of some fields and then the journal's.
func (j journal) after(name string, fields []envelope.Field) (*envelope.Schema, error) {
	if i := slices.IndexFunc(fields, func(f envelope.Field) bool { return j.has(f.Name) }); i >= 0 {
		return nil, fmt.Errorf("the record would have two fields named %s; rename the journal's in processor.%s", fields[i].Name, journalFields.Name())
	}
	text := envelope.Schema{Type: envelope.TypeString, Default: envelope.String("")}.Intern()
	for _, f := range j {
		fields = append(fields, envelope.Field{Name: f.name, Schema: text})
	}
	return envelope.Schema{Type: envelope.TypeStruct, Name: name, Fields: fields}.Intern(), nil
}

func (j journal) fill(slots []envelope.Value, entry string, op *connect.Operation, arena *envelope.Arena) {
	for i, f := range j {
		switch f.fact {
		case entryType:
			slots[i] = envelope.String(entry)
		case commitTime:
			slots[i] = timeOf(op, arena)
		case transactionID:
			slots[i] = envelope.String(op.TransactionID)
		case user:
			slots[i] = envelope.String(op.User)
		}
	}
}

// timeOf gives the time in UTC, with twelve digits of a second.
func timeOf(op *connect.Operation, arena *envelope.Arena) envelope.Value {
	const layout, zeros = "2006-01-02 15:04:05.000000", "000000"
	if op.CommitTime.IsZero() {
		return envelope.String("")
	}
	return envelope.Bytes(arena.Keep(append(op.CommitTime.UTC().AppendFormat(arena.Reserve(len(layout+zeros)), layout), zeros...)))
}

// entryOf gives the type of an operation's last entry.
func entryOf(kind connect.OpKind) string {
	switch kind {
	case connect.OpRead:
		return "RR"
	case connect.OpInsert:
		return "PT"
	case connect.OpUpdate:
		return "UP"
	case connect.OpDelete:
		return "DL"
	}
	return "CR" // the table was cleared
}

// nullableColumns lets an audit record say null for a column that the log lacks.
// A default would be written in its place, as if the row had held that.
func nullableColumns(row *envelope.Schema) (fields []envelope.Field) {
	for _, f := range row.Fields {
		column := *f.Schema
		column.Optional, column.Default = true, envelope.Value{}
		fields = append(fields, envelope.Field{Name: f.Name, Schema: column.Intern()})
	}
	return fields
}

// copyImage leaves out the stand-ins for absent columns. slots must be null.
func copyImage(slots []envelope.Value, image connect.Data) {
	for i, column := range image.Items() {
		if !column.IsAbsent() {
			slots[i] = column
		}
	}
}
