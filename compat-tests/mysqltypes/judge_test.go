package mysqltypes

import (
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// A kind is a column's type, with the way to draw and to judge its values.
type kind struct {
	definition string
	draw       func() string // an SQL expression
	// want is SQL that turns the column's value, @v, into what a record must have.
	want string
	// normal, if set, brings the record's and the server's text into one form.
	normal func(text string) string
	// decode, if set, comes first for the record's.
	decode func(text string) string
}

func (k kind) holds(field json.RawMessage, want sql.NullString) bool {
	got := string(field)
	if got == "null" || !want.Valid {
		return got == "null" && !want.Valid
	}
	if strings.HasPrefix(got, `"`) && json.Unmarshal(field, &got) != nil {
		return false
	}
	if k.decode != nil {
		got = k.decode(got)
	}
	if k.normal != nil {
		return k.normal(got) == k.normal(want.String)
	}
	return field != nil && got == want.String
}

func asFloat(bits int) func(string) string {
	return func(text string) string {
		f, err := strconv.ParseFloat(text, bits)
		if err != nil {
			return text
		}
		return fmt.Sprint(f)
	}
}

// asUnscaled reads a number without its point.
func asUnscaled(text string) string {
	n, ok := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
	if !ok {
		return text
	}
	return n.String()
}

func fromTwosComplement(text string) string {
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(raw) == 0 {
		return "bad bytes: " + text
	}
	n := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return n.String()
}

// asJSON compares numbers exactly, whatever their notation.
func asJSON(text string) string {
	var normal func(v any) any
	normal = func(v any) any {
		switch v := v.(type) {
		case json.Number:
			n, _ := new(big.Rat).SetString(string(v))
			return []any{n}
		case []any:
			for i := range v {
				v[i] = normal(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = normal(v[key])
			}
		}
		return v
	}
	var v any
	d := json.NewDecoder(strings.NewReader(text))
	if d.UseNumber(); d.Decode(&v) != nil {
		return text
	}
	sorted, _ := json.Marshal(normal(v))
	return string(sorted)
}
