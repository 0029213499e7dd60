package expression

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
)

type column struct {
	schema *envelope.Schema
	value  envelope.Value
}

func runFormula(source string, columns map[string]column) (string, error) {
	f, err := ParseFormula(source)
	if err != nil {
		return "", err
	}
	var inputs []Input
	var row []envelope.Value
	for i, name := range f.Columns() {
		c, ok := columns[name]
		if !ok {
			return "", fmt.Errorf("no column %s", name)
		}
		inputs, row = append(inputs, Input{i, c.schema}), append(row, c.value)
	}
	p, err := f.Plan(inputs)
	if err != nil {
		return "", err
	}
	v, err := p.Run(row, new(envelope.Arena))
	return fmt.Sprint(p.Type, " ", planBox(envelope.Optional(p.Type))(v)), err
}

func sampleColumns() map[string]column {
	number, text := envelope.Optional(envelope.TypeInt32), envelope.Optional(envelope.TypeString)
	texts := envelope.Schema{Type: envelope.TypeArray, Elem: text}.Intern()
	decimal := envelope.Schema{Type: envelope.TypeBytes, Name: envelope.DecimalName, Params: []envelope.Param{{Name: "scale", Value: "2"}}}.Intern()
	return map[string]column{
		"n": {number, envelope.Int(3)}, "none": {schema: number}, "count": {number, envelope.Int(2)},
		"s": {text, envelope.String("Größe")}, "blank": {schema: text}, "unit price": {decimal, envelope.String("\x04\xe2")},
		"defaulted": {schema: envelope.Schema{Type: envelope.TypeInt32, Optional: true, Default: envelope.Int(7)}.Intern()},
		"any_scale": {envelope.Schema{Type: envelope.TypeStruct, Name: variableDecimal}.Intern(), envelope.List([]envelope.Value{envelope.Int(1), envelope.String("\xf1")})},
		"tags":      {texts, envelope.List([]envelope.Value{envelope.String("a"), envelope.String("b")})}, "untagged": {schema: texts},
		"large": {text, envelope.Unchanged(envelope.String("placeholder"))},
	}
}

func TestFormulas(t *testing.T) {
	for source, want := range map[string]string{
		`n + 1`: "INT64 4", `n / 2`: "FLOAT64 1.5", `$env["unit price"] * n`: "FLOAT64 37.5", `any_scale`: "FLOAT64 -1.5",
		`upper(s[0:4]) + "!"`: "STRING GRÖ!", `count(tags, # == "a") + count`: "INT64 3", `let d = n * 2; d + d`: "INT64 12",
		`none + 1`: "INT64 <nil>", `-none`: "INT64 <nil>", `none > 1`: "BOOLEAN <nil>", `none ?? 5`: "INT64 5", `defaulted`: "INT64 <nil>",
		`none == null`: "BOOLEAN true", `blank != "x"`: "BOOLEAN true", `len(blank) == 3`: "BOOLEAN false", `(n > 5 ? 1 : none) == 1`: "BOOLEAN false",
		`blank in ["", "a"]`: "BOOLEAN <nil>", `s not in ["a"]`: "BOOLEAN true", `blank matches "a.*"`: "BOOLEAN <nil>", `s startsWith "Gr"`: "BOOLEAN true",
		`none > 1 ? "big" : "small"`: "STRING small", `1 < n + len(s) < 9`: "BOOLEAN true", `blank[0:1]`: "STRING <nil>", `string(none)`: "STRING <nil>",
		`tags[1]`: "STRING b", `untagged[1]`: "STRING <nil>", `"a" in tags`: "BOOLEAN true", `date(blank).Year()`: "INT64 <nil>",
		`date("2026-01-02").Year()`: "INT64 2026", `n == 3 || len(large) > 0`: "BOOLEAN true", `float(any_scale ?? 0)`: "FLOAT64 -1.5",
	} {
		if got, err := runFormula(source, sampleColumns()); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestFormulasThatCannotWork(t *testing.T) {
	for source, want := range map[string]string{
		`n +`: "not an expression", `n == "3"`: "mismatched types int and string", `s > 1`: "mismatched types", `n && true`: "mismatched types",
		`now().Year() > n`: "now() is not available", `nvl(n, 1)`: "no function nvl", `$env[s]`: "$env takes only", `tags`: "not of one simple type",
		`int(s)`: "does not suit the operation", `n % (n - 3)`: "divide by zero",
	} {
		if _, err := runFormula(source, sampleColumns()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Größe") {
			t.Errorf("%s gives %v, want %q", source, err, want)
		}
	}
	_, err := runFormula(`len(large) > 0`, sampleColumns())
	if lack, ok := errors.AsType[Unavailable](err); !ok || lack.Column != "large" {
		t.Errorf("a placeholder was taken for the value: %v", err)
	}
}

func TestLogicHasSQLsThreeValues(t *testing.T) {
	const no, unknown, yes = 0, 1, 2
	var draw func(t *rapid.T, depth int) (string, int)
	draw = func(t *rapid.T, depth int) (string, int) {
		kind := rapid.IntRange(0, min(2+3*depth, 5)).Draw(t, "kind")
		if kind <= yes {
			return []string{no: "n > 3", unknown: "none > 3", yes: "n > 2"}[kind], kind
		}
		left, l := draw(t, depth-1)
		right, r := draw(t, depth-1)
		switch kind {
		case 3:
			return "(" + left + " && " + right + ")", min(l, r)
		case 4:
			return "(" + left + " or " + right + ")", max(l, r)
		}
		return "!(" + left + ")", yes - l
	}
	rapid.Check(t, func(t *rapid.T) {
		source, truth := draw(t, 3)
		want := "BOOLEAN " + []string{no: "false", unknown: "<nil>", yes: "true"}[truth]
		if got, err := runFormula(source, sampleColumns()); got != want || err != nil {
			t.Fatalf("%s gives %s, %v; want %s", source, got, err, want)
		}
	})
}
