package processors

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	auditRowSettings = new(connect.Settings)

	auditFormat = auditRowSettings.Enum("format", "converter", "delimited").Default("converter").
			Doc("Whether the record is a struct that the converter writes, or a line of text on the topic's name with `-audit`.")
	recordName = auditRowSettings.String("audit.record.name").Default("AuditRecord").Check(notEmpty).Doc("The name of the struct.")
	beforeName = auditRowSettings.String("before.image.field.name").Default("beforeImage").Check(notEmpty).Doc("The name of its field for the old row.")
	afterName  = auditRowSettings.String("after.image.field.name").Default("afterImage").Check(notEmpty).Doc("The name of its field for the new row.")
	delimiter  = connect.Declare(auditRowSettings, "field.delimiter", connect.String, parseDelimiter).Default(",").
			Doc("The character between the fields of a line; `\\t` is a tab.")
)

func init() { auditRowSettings.Include(auditSettings) }

func notEmpty(name string) error {
	if name == "" {
		return errors.New("give a name")
	}
	return nil
}

type auditRow struct{ builtin }

// Validate refuses names that collide, and settings of the other format.
func (auditRow) Validate(_ context.Context, cfg connect.Config) (problems []connect.Problem) {
	refuse := func(key string, is bool, why string) {
		if is {
			problems = append(problems, connect.Problem{Key: key, Message: why})
		}
	}
	isLine, j := auditFormat.Get(cfg) == "delimited", journalFields.Get(cfg)
	const ofStruct = "a delimited line has a fixed layout; remove this setting"
	refuse(delimiter.Name(), !isLine && delimiter.Get(cfg) != ',', "it counts only with processor.format=delimited")
	for _, s := range []*connect.Setting[string]{recordName, beforeName, afterName} {
		refuse(s.Name(), isLine && isChanged(cfg, s.Name()), ofStruct)
	}
	refuse(journalFields.Name(), isLine && isChanged(cfg, journalFields.Name()), ofStruct)
	refuse(beforeName.Name(), j.has(beforeName.Get(cfg)) || beforeName.Get(cfg) == afterName.Get(cfg), "another field has that name")
	refuse(afterName.Name(), j.has(afterName.Get(cfg)), "another field has that name")
	return problems
}

// isChanged spares a default, which forms send with all else.
func isChanged(cfg connect.Config, key string) bool {
	text, given := cfg.Raw()[key]
	return given && !slices.ContainsFunc(auditRowSettings.Definitions(), func(d connect.Definition) bool { return d.Name == key && d.Default == text })
}

func startAuditRow(cfg connect.Config, _ *slog.Logger) step {
	if auditFormat.Get(cfg) == "delimited" {
		return newLineWriter(delimiter.Get(cfg)).step
	}
	j, schemas := journalFields.Get(cfg), plans[*envelope.Schema]{}
	compile := func(row *envelope.Schema) (*envelope.Schema, error) {
		image := envelope.Schema{Type: envelope.TypeStruct, Optional: true, Name: row.Name, Fields: nullableColumns(row)}.Intern()
		return j.after(recordName.Get(cfg), []envelope.Field{{Name: beforeName.Get(cfg), Schema: image}, {Name: afterName.Get(cfg), Schema: image}})
	}
	return func(op *connect.Operation, out *output) error {
		schema, err := schemas.of(op, compile)
		if err != nil {
			return err
		}
		slots := out.arena.Values(len(schema.Fields))
		for i, image := range [...]connect.Data{op.Before, op.After} {
			if !image.IsNull() {
				columns := out.arena.Values(len(image.Items()))
				copyImage(columns, image)
				slots[i] = envelope.List(columns)
			}
		}
		j.fill(slots[2:], entryOf(op.Kind), op, &out.arena)
		out.add(op.Topic, op.Key, connect.Data{Schema: schema, Value: envelope.List(slots)})
		return nil
	}
}
