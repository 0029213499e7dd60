package processors

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

func parseDelimiter(text string) (byte, error) {
	switch {
	case text == `\t`:
		return '\t', nil
	case len(text) != 1 || !strings.Contains("!\"#$%&'()*+,-./:;<=>?@[]^_`{|}~\x01\x1e\x1f", text):
		return 0, errors.New(`give one punctuation mark other than a backslash, or \t for a tab`)
	}
	return text[0], nil
}

// A lineWriter writes the time, the transaction id, a letter, the user, the
// columns before and the columns after.
type lineWriter struct {
	delimiter byte
	columns   plans[[]envelope.Encoder]
	// The latest topic, and the one for its lines.
	from, to    string
	line, field []byte
}

func newLineWriter(delimiter byte) *lineWriter {
	return &lineWriter{delimiter: delimiter, columns: plans[[]envelope.Encoder]{}, field: []byte{}}
}

func (w *lineWriter) step(op *connect.Operation, out *output) error {
	columns, err := w.columns.of(op, planColumns)
	if err != nil {
		return err
	}
	w.line = w.line[:0]
	for _, text := range [...]string{timeOf(op, &out.arena).Text(), op.TransactionID, letterOf(op.Kind), op.User} {
		w.add(envelope.String(text).Bytes())
	}
	for _, image := range [...]connect.Data{op.Before, op.After} {
		for i, encode := range columns {
			if image.IsNull() || image.Items()[i].IsNull() || image.Items()[i].IsAbsent() {
				w.line = append(w.line, '\\', 'N', w.delimiter)
				continue
			}
			text, err := encode(w.field[:0], image.Items()[i])
			if err != nil {
				return fmt.Errorf("column %s: %w", image.Schema.Fields[i].Name, err)
			}
			w.add(text)
			w.field = text
		}
	}
	if w.from != op.Topic {
		w.from, w.to = op.Topic, op.Topic+"-audit"
	}
	// With no key, only one partition keeps a row's lines in order.
	out.records = append(out.records, connect.Record{Topic: w.to, Pinned: true, Value: connect.Raw(w.line[:len(w.line)-1])})
	return nil
}

// add appends a field and a delimiter.
func (w *lineWriter) add(text []byte) {
	for _, c := range text {
		switch c {
		case '\\', w.delimiter:
			w.line = append(w.line, '\\', c)
		case '\n':
			w.line = append(w.line, `\n`...)
		case '\r':
			w.line = append(w.line, `\r`...)
		default:
			w.line = append(w.line, c)
		}
	}
	w.line = append(w.line, w.delimiter)
}

func letterOf(kind connect.OpKind) string {
	switch kind {
	case connect.OpRead, connect.OpInsert:
		return "I"
	case connect.OpUpdate:
		return "U"
	case connect.OpDelete:
		return "D"
	}
	return "R"
}

// planColumns writes text as it is, and all else as JSON with no quotes around it.
func planColumns(row *envelope.Schema) (columns []envelope.Encoder, err error) {
	for _, f := range row.Fields {
		asJSON, err := jsonenc.Plan(f.Schema, jsonenc.Options{NumericDecimals: true, KeepNull: true})
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", f.Name, err)
		}
		columns = append(columns, func(dst []byte, v envelope.Value) ([]byte, error) {
			if f.Schema.Type == envelope.TypeString {
				return append(dst, v.Bytes()...), nil
			}
			text, err := asJSON(dst, v)
			return append(dst, bytes.Trim(text, `"`)...), err
		})
	}
	return columns, nil
}
