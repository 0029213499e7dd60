package expression

import (
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/envelope"
)

func sampleRecord() *envelope.Record {
	text := envelope.Optional(envelope.TypeString)
	tags := envelope.Schema{Type: envelope.TypeArray, Elem: text}.Intern()
	row := envelope.Schema{Type: envelope.TypeStruct, Optional: true, Fields: []envelope.Field{
		{Name: "id", Schema: envelope.Required(envelope.TypeInt32)}, {Name: "full name", Schema: text}, {Name: "note", Schema: text}, {Name: "tags", Schema: tags},
	}}.Intern()
	event := envelope.Schema{Type: envelope.TypeStruct, Name: "shop.item.Envelope", Fields: []envelope.Field{
		{Name: "before", Schema: row}, {Name: "after", Schema: row}, {Name: "ts_ms", Schema: envelope.Required(envelope.TypeInt64)},
	}}.Intern()
	after := []envelope.Value{envelope.Int(7), envelope.String("Secret Name"), {}, envelope.List([]envelope.Value{envelope.String("a"), envelope.String("b")})}
	return &envelope.Record{
		Shape: envelope.NewShape(envelope.Shape{Topic: "shop.item", Value: event}),
		Value: envelope.List([]envelope.Value{{}, envelope.List(after), envelope.Int(1700000000123)}),
	}
}

func evaluate(source string) (any, error) {
	e, err := Parse(source)
	if err != nil {
		return nil, err
	}
	rec := sampleRecord()
	run, err := e.Plan(rec.Shape)
	if err != nil {
		return nil, err
	}
	return run(rec)
}

// What Groovy has too is among the vectors of package transforms.
func TestResults(t *testing.T) {
	for source, want := range map[string]any{
		`value.after['full name'] startsWith 'Sec'`:                                      true,
		`value.after['full name'] matches '^S.*e$'`:                                      true,
		`lower(value.after['full name']) contains 'name'`:                                true,
		`(value.after ?? value.before).id`:                                               7,
		`(value.before ?? value.after).id`:                                               7,
		`value.after.note ?? 'none'`:                                                     "none",
		`trim(' ' + value['after'].tags[0]) + 't'`:                                       "at",
		`value.before?.tags[0] ?? 'none'`:                                                "none",
		`value.after?.tags[1]`:                                                           "b",
		`any(value.after.tags, # == 'b') && len(value.after.tags) == 2`:                  true,
		`'note' in value.after && !('other' in value.after)`:                             true,
		`let row = value.after; row.id * 2`:                                              14,
		`topic + '.' + string(value.after.id % 2)`:                                       "shop.item.1",
		`valueSchema.name endsWith '.Envelope' && keySchema == nil`:                      true,
		`'ts_ms' in valueSchema.fields`:                                                  true,
		`key == null && key?.id == nil && len(header) == 0`:                              true,
		`topic == 'other' && value.absent`:                                               false,
		`(date('1970-01-01') + duration(string(value.ts_ms) + 'ms')).Format('20060102')`: "20231114",
	} {
		if got, err := evaluate(source); got != want || err != nil {
			t.Errorf("%s: got %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestErrorsNameTheCureAndQuoteNoRow(t *testing.T) {
	for source, want := range map[string]string{
		`value.before.id`:                            "write value.before?.id",
		`value.after.absent`:                         "value.after has no field absent",
		`key.id`:                                     "key is null",
		`value.after.note > 1`:                       "<nil> > int",
		`int(value.after['full name'])`:              "does not suit",
		`date(value.after['full name'])`:             "does not suit",
		`'x' matches value.after['full name'] + '('`: "does not suit",
		`len(1..value.ts_ms)`:                        "memory budget",
		`valeu.op`:                                   "unknown name valeu",
		`value.op === 'u'`:                           "docs/transforms.md",
		`value.after.note.startsWith('a')`:           "has no methods, such as startsWith()",
		`value.after.note ?: 'none'`:                 "write ??",
		`$env.value`:                                 "not available",
		`let value = 1; value`:                       "cannot redeclare",
	} {
		if _, err := evaluate(source); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Secret") {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
