package peek

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/valyala/fastjson"

	"github.com/spoorcdc/spoor/connect/internal/unscaled"
)

const (
	// A field's text is cut at longestText, or at shortText once its row has wideRow bytes.
	longestText, shortText, wideRow = 2000, 40, 32 << 10
	// fieldBytes is what JSON adds to each.
	fieldBytes = 40
)

// A Row has its fields in order, and each value as text: JavaScript would round a number.
type Row []Field

// A Field is one of a [Row]. That of a value which is no object has no name.
type Field struct {
	Name string `json:"name"`
	// Type is number, string, boolean, null, json or bytes.
	Type string `json:"type"`
	Text string `json:"text"`
	// Meaning spells out a decimal or a time, if the record has its schema.
	Meaning string `json:"meaning,omitempty"`
	Cut     bool   `json:"cut,omitempty"`
}

func (f Field) size() int { return fieldBytes + len(f.Name) + len(f.Text) + len(f.Meaning) }

func (r Row) size() (bytes int) {
	for _, f := range r {
		bytes += f.size()
	}
	return bytes
}

// A datum is JSON, with the schema that JsonConverter may have added.
type datum struct{ value, schema *fastjson.Value }

// parse gives no value for anything but JSON.
func parse(data []byte) datum {
	v, err := fastjson.ParseBytes(data)
	if err != nil || !json.Valid(data) { // fastjson takes any word that starts with a digit
		return datum{}
	}
	if o := v.GetObject(); o != nil && o.Len() == 2 && v.Exists("schema") && v.Exists("payload") {
		return datum{v.Get("payload"), v.Get("schema")}
	}
	return datum{value: v}
}

func (d datum) fieldSchemas() map[string]*fastjson.Value {
	schemas := map[string]*fastjson.Value{}
	for _, s := range d.schema.GetArray("fields") {
		schemas[string(s.GetStringBytes("field"))] = s
	}
	return schemas
}

// imagesOf takes any value that is no change event for a new row.
func imagesOf(value []byte) (before, after Row) {
	d := parse(value)
	if !d.value.Exists("op") || !d.value.Exists("source") {
		return nil, rowOf(value)
	}
	schemas := d.fieldSchemas()
	member := func(name string) Row { return datum{d.value.Get(name), schemas[name]}.row() }
	if d.value.Exists("message") {
		return nil, member("message")
	}
	return member("before"), member("after")
}

func rowOf(data []byte) Row {
	if data == nil {
		return nil
	}
	if d := parse(data); d.value != nil {
		return d.row()
	}
	f := Field{Type: "string", Text: string(data)}
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		f = Field{Type: "bytes", Text: base64.StdEncoding.EncodeToString(data)}
	}
	f.Text, f.Cut = shorten(f.Text, longestText)
	return Row{f}
}

func (d datum) row() Row {
	switch {
	case d.value == nil || d.value.Type() == fastjson.TypeNull:
		return nil
	case d.value.Type() != fastjson.TypeObject:
		return Row{d.field("", longestText)}
	}
	row, schemas, size := Row{}, d.fieldSchemas(), 0
	d.value.GetObject().Visit(func(name []byte, v *fastjson.Value) {
		limit := longestText
		if size > wideRow {
			limit = shortText
		}
		f := datum{v, schemas[string(name)]}.field(string(name), limit)
		row, size = append(row, f), size+f.size()
	})
	return row
}

var typeNames = map[fastjson.Type]string{
	fastjson.TypeNull: "null", fastjson.TypeObject: "json", fastjson.TypeArray: "json", fastjson.TypeString: "string",
	fastjson.TypeNumber: "number", fastjson.TypeTrue: "boolean", fastjson.TypeFalse: "boolean",
}

func (d datum) field(name string, limit int) Field {
	f := Field{Name: name, Type: typeNames[d.value.Type()]}
	if f.Type == "string" {
		f.Text = string(d.value.GetStringBytes())
	} else {
		f.Text = d.value.String()
	}
	if f.Text, f.Cut = shorten(f.Text, limit); !f.Cut && f.Type != "null" {
		f.Meaning = d.meaning()
	}
	return f
}

func (d datum) meaning() string {
	const day, moment = time.DateOnly, "2006-01-02 15:04:05.999999999"
	name := string(d.schema.GetStringBytes("name"))
	switch name {
	case "org.apache.kafka.connect.data.Decimal":
		scale, err := strconv.Atoi(string(d.schema.GetStringBytes("parameters", "scale")))
		if err != nil {
			return ""
		}
		return decimal(d.value.GetStringBytes(), scale)
	case "io.debezium.data.VariableScaleDecimal":
		return decimal(d.value.GetStringBytes("value"), d.value.GetInt("scale"))
	}
	n, err := d.value.Int64()
	if err != nil {
		return ""
	}
	switch name {
	case "io.debezium.time.Date", "org.apache.kafka.connect.data.Date":
		return time.Unix(n*24*60*60, 0).UTC().Format(day)
	case "io.debezium.time.Timestamp", "org.apache.kafka.connect.data.Timestamp":
		return time.UnixMilli(n).UTC().Format(moment)
	case "io.debezium.time.MicroTimestamp":
		return time.UnixMicro(n).UTC().Format(moment)
	case "io.debezium.time.NanoTimestamp":
		return time.Unix(0, n).UTC().Format(moment)
	}
	return ""
}

// decimal takes the Base64 of an unscaled number in two's complement.
func decimal(encoded []byte, scale int) string {
	const largestScale = 1000
	raw, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil || len(raw) == 0 || scale < -largestScale || scale > largestScale {
		return ""
	}
	n := unscaled.Int(raw)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(scale, -scale))), nil)
	if scale <= 0 {
		return n.Mul(n, power).String()
	}
	return new(big.Rat).SetFrac(n, power).FloatString(scale)
}
