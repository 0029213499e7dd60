package apache

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	extractSettings = new(connect.Settings)
	extractName     = extractSettings.String("field").Required().Doc("The field that takes the place of the whole.")
	extractDefaults = declareDefaults(extractSettings)
	extractSyntax   = declareSyntax(extractSettings)

	hoistSettings = new(connect.Settings)
	hoistName     = hoistSettings.String("field").Required().Doc("The name of the new struct's only field.")

	toKeySettings = new(connect.Settings)
	toKeyFields   = toKeySettings.List("fields").Required().Doc("The fields of the value that make the new key.")
	toKeyDefaults = declareDefaults(toKeySettings)
	toKeySyntax   = declareSyntax(toKeySettings)
)

func declareSyntax(set *connect.Settings) *connect.Setting[string] {
	return set.Enum("field.syntax.version", "V1", "V2").Default("V1").
		Doc("`V2` reads a field's name as a path with dots, in which backticks go around a name that has a dot.")
}

// A fieldPath is the name of a field as the user wrote it, and as it is read.
type fieldPath struct {
	text  string
	steps []string
}

func parseFieldPath(text, syntax string) (f fieldPath, err error) {
	if f = (fieldPath{text, []string{text}}); syntax == "V2" {
		f.steps, err = splitPath(text)
	}
	return f, err
}

func (f fieldPath) in(s *envelope.Schema, defaults bool) (edit.Path, *envelope.Schema, error) {
	path, found := edit.Find(s, f.steps...)
	if path == nil {
		return nil, nil, edit.NoField(s, f.text)
	}
	if !defaults {
		path[len(path)-1].Default = envelope.Value{}
	}
	return path, found, nil
}

func newExtractField(p part, cfg connect.Config) (connect.StepPlanner, error) {
	field, err := parseFieldPath(extractName.Get(cfg), extractSyntax.Get(cfg))
	if err != nil {
		return nil, err
	}
	return func(in *envelope.Shape) (connect.Step, error) {
		if p.schema(in) == nil {
			return nil, nil
		}
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		path, found, err := field.in(s, extractDefaults.Get(cfg))
		return p.rewrite(in, found, func(v envelope.Value, _ *envelope.Arena) (envelope.Value, error) { return path.Read(v), nil }), err
	}, nil
}

// splitPath reads the syntax V2. A backtick closes a name only before a dot or
// at the end, and not after a backslash.
func splitPath(text string) (path []string, err error) {
	for rest, more := text, true; more; {
		var name string
		if quoted, ok := strings.CutPrefix(rest, "`"); !ok {
			name, rest, more = strings.Cut(rest, ".")
		} else {
			end := 0
			for end < len(quoted) && (!strings.HasPrefix(quoted[end:]+".", "`.") || strings.HasSuffix(quoted[:end], `\`)) {
				end++
			}
			if end == len(quoted) {
				return nil, fmt.Errorf("field %s opens a backtick that it does not close", text)
			}
			name = strings.ReplaceAll(quoted[:end], "\\`.", "`.")
			rest, more = strings.CutPrefix(quoted[end+1:], ".")
		}
		path = append(path, name)
	}
	return path, nil
}

func newHoistField(p part, cfg connect.Config) (connect.StepPlanner, error) {
	return func(in *envelope.Shape) (connect.Step, error) {
		// For what has no schema Java makes a map with none, whose JSON is the same.
		inner := cmp.Or(p.schema(in), envelope.Optional(envelope.TypeString))
		out := p.with(in, envelope.Schema{Type: envelope.TypeStruct, Fields: []envelope.Field{{Name: hoistName.Get(cfg), Schema: inner}}}.Intern())
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			v, slots := p.of(rec), arena.Values(1)
			slots[0] = *v
			rec.Shape, *v = out, envelope.List(slots)
			return true, nil
		}, nil
	}, nil
}

func newValueToKey(cfg connect.Config) (_ connect.StepPlanner, err error) {
	wanted := make([]fieldPath, len(toKeyFields.Get(cfg)))
	for i, text := range toKeyFields.Get(cfg) {
		if wanted[i], err = parseFieldPath(text, toKeySyntax.Get(cfg)); err != nil {
			return nil, err
		}
	}
	return func(in *envelope.Shape) (connect.Step, error) {
		s, err := value.structIn(in)
		if err != nil {
			return nil, err
		}
		fields, paths := make([]envelope.Field, len(wanted)), make([]edit.Path, len(wanted))
		for i, field := range wanted {
			fields[i].Name = field.text
			if paths[i], fields[i].Schema, err = field.in(s, toKeyDefaults.Get(cfg)); err != nil {
				return nil, err
			}
		}
		out := key.with(in, envelope.Schema{Type: envelope.TypeStruct, Fields: fields}.Intern())
		return value.refusingNull(func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			slots := arena.Values(len(paths))
			for i, path := range paths {
				slots[i] = path.Read(rec.Value)
			}
			rec.Shape, rec.Key = out, envelope.List(slots)
			return true, nil
		}), edit.Distinct(fields)
	}, nil
}
