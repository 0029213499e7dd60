package verify

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

// keys gives each key of a subject its identity: the number of its schema, from 1, and its
// canonical form; or 0 and its bytes, if it was not read.
type keys struct {
	*subject
	format readback.Format
	// encoders has one for each schema, if the format has no decoder.
	encoders []envelope.Encoder
	canon    canon
}

const unreadKey = 0

func newKeys(ctx context.Context, s *setup, of *subject) (*keys, error) {
	k := &keys{subject: of, format: s.key, canon: canon{exact: true}}
	for i := 0; i < len(of.keys) && k.format.Decode == nil; i++ {
		encode, err := s.encodeKey(ctx, of.topic, of.keys[i])
		if err != nil {
			return nil, fmt.Errorf("key converter: %w", err)
		}
		k.encoders = append(k.encoders, encode)
	}
	return k, nil
}

// appendOfRow takes the schema of the row's own table, which is the one numbered from 0 as index.
func (k *keys) appendOfRow(dst []byte, index int, schema *envelope.Schema, key envelope.Value, arena *envelope.Arena) ([]byte, error) {
	if k.format.Decode == nil {
		identity, err := k.encoders[index](append(dst, unreadKey), key)
		if err == nil && identity == nil {
			err = errNullKey
		}
		return identity, err
	}
	if key.IsNull() {
		return nil, errNullKey
	}
	if k.format.KeepNull != "" && slices.ContainsFunc(key.Items(), envelope.Value.IsNull) && schema.Type == envelope.TypeStruct {
		filled := arena.Values(len(schema.Fields))
		for i, v := range key.Items() {
			if filled[i] = v; v.IsNull() {
				filled[i] = schema.Fields[i].Schema.Default
			}
		}
		key = envelope.List(filled)
	}
	return k.canon.append(binary.AppendUvarint(dst, uint64(index+1)), key, schema), nil
}

const errNullKey = unjudgeable("a row gives a record with no key, so its topic cannot be folded")

// appendOfRecord returns nil for no key.
func (k *keys) appendOfRecord(ctx context.Context, dst []byte, r *kgo.Record, arena *envelope.Arena) ([]byte, error) {
	if r.Key == nil {
		return nil, nil
	}
	for i := 0; i < len(k.keys) && k.format.Decode != nil; i++ {
		key, err := k.format.Decode(ctx, r.Key, r.Headers, readback.Want{Schema: k.keys[i], Whole: true}, arena)
		switch {
		case errors.Is(err, readback.ErrUnreadable):
		case err != nil:
			return nil, err
		case key.IsNull():
			return nil, nil
		case !hasMisfit(key):
			return k.canon.append(binary.AppendUvarint(dst, uint64(i+1)), key, k.keys[i]), nil
		}
	}
	return append(append(dst, unreadKey), r.Key...), nil
}

func hasMisfit(v envelope.Value) bool {
	return readback.IsMisfit(v) || slices.ContainsFunc(v.Items(), hasMisfit)
}

// isForeign reports whether no row can have a key.
func (k *keys) isForeign(identity []byte) bool {
	return identity[0] == unreadKey && k.format.Decode != nil
}

// parse undoes an identity. Its index is below 0 if it cannot.
func (k *keys) parse(identity cursor) (index int, key envelope.Value) {
	if index = identity.uint() - 1; index >= 0 {
		key, _ = parseCanon(identity)
		return index, key
	}
	for i, encode := range k.encoders {
		key = guessKey(string(identity), k.keys[i])
		if again, err := encode([]byte{}, key); err == nil && bytes.Equal(again, identity) && again != nil {
			return i, key
		}
	}
	return -1, envelope.Value{}
}

// guessKey reads the numbers and strings of StringConverter's text, such as Struct{id=1}.
func guessKey(text string, schema *envelope.Schema) envelope.Value {
	switch schema.Type {
	case envelope.TypeString, envelope.TypeBytes:
		return envelope.String(text)
	case envelope.TypeStruct:
		rest, parts := ","+strings.TrimSuffix(strings.TrimPrefix(text, "Struct{"), "}"), make([]envelope.Value, len(schema.Fields))
		for i, f := range slices.Backward(schema.Fields) {
			if before, part, ok := strings.Cut(rest, ","+f.Name+"="); ok {
				rest, parts[i] = before, guessKey(part, f.Schema)
			}
		}
		return envelope.List(parts)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && signature(schema) == "int" {
		return envelope.Int(n)
	}
	return envelope.Value{}
}

// owner returns a table that can have given a key, and the key as that has it. The table is
// below 0 if there is none.
func (k *keys) owner(identity []byte) (table int, key envelope.Value) {
	index, published := k.parse(identity)
	for i, t := range k.tables {
		if index < 0 || k.keyIndex(t.out.Key) != index {
			continue
		}
		if key, ok := t.sourceKey(published); ok && (t.keyTag == "" || key.Items()[len(key.Items())-1].Text() == t.keyTag) {
			return i, key.Clone()
		}
	}
	return -1, envelope.Value{}
}

// longestShown bounds a key in a report.
const longestShown = 1000

// show gives a key as JSON with no schema, or its bytes as a string.
func (k *keys) show(identity []byte) json.RawMessage {
	text := identity[1:]
	if identity[0] != unreadKey {
		index, key := k.parse(identity)
		encode, err := jsonenc.Plan(k.keys[index], jsonenc.Options{NumericDecimals: true, KeepNull: true})
		if err == nil {
			text, err = encode([]byte{}, key)
		}
		if err == nil && len(text) <= longestShown {
			return text
		}
		if err != nil {
			text = identity
		}
	}
	shown := string(text)
	if !utf8.Valid(text) {
		shown = fmt.Sprintf("0x%x", text)
	}
	if len(shown) > longestShown {
		shown = strings.ToValidUTF8(shown[:longestShown], "") + "…"
	}
	quoted, _ := json.Marshal(shown) // a string always can be
	return quoted
}
