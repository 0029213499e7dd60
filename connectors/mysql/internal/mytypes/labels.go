package mytypes

import (
	"errors"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

var errLabel = errors.New("the cell names a label that the column's definition lacks")

var labelEscaper = strings.NewReplacer(`\`, `\\`, `,`, `\,`)

func escapeLabels(labels []string) []string {
	escaped := make([]string, len(labels))
	for i, label := range labels {
		escaped[i] = labelEscaper.Replace(label)
	}
	return escaped
}

// The binlog counts an ENUM's labels from 1. 0 is what an invalid label is stored as.
func enumCodec(labels []string) *codec {
	byNumber, size := slices.Concat([]string{""}, labels), 1
	if len(labels) > 255 {
		size = 2
	}
	fromLog := func(cell []byte, _ *envelope.Arena) (envelope.Value, error) {
		n := littleEndian(cell)
		if len(cell) != size || n >= uint64(len(byNumber)) {
			return envelope.Value{}, errLabel
		}
		return envelope.String(byNumber[n]), nil
	}
	return &codec{
		schema:   semantic.Enum(escapeLabels(labels)),
		fromText: asIs,
		fromLog:  exactly(binlog.TypeEnum, size, fromLog),
		isText:   true,
		literal: func(d ddl.Default) (string, bool) {
			if n, err := strconv.Atoi(d.Text); d.Kind == ddl.DefaultNumber && err == nil && n > 0 && n <= len(labels) {
				return byNumber[n], true
			}
			text, ok := stringLiteral(d)
			if i := findLabel(labels, text); i >= 0 {
				text = labels[i]
			}
			return text, ok
		},
	}
}

// The binlog has a bit for each of a SET's labels.
func setCodec(labels []string) *codec {
	size, room := (len(labels)+7)/8, len(strings.Join(labels, ","))
	if size > 4 {
		size = 8
	}
	fromLog := func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		members := littleEndian(cell)
		if len(cell) != size || bits.Len64(members) > len(labels) {
			return envelope.Value{}, errLabel
		}
		return envelope.Bytes(a.Keep(appendMembers(a.Reserve(room), labels, members))), nil
	}
	return &codec{
		schema:   semantic.EnumSet(escapeLabels(labels)),
		fromText: asIs,
		fromLog:  exactly(binlog.TypeSet, size, fromLog),
		isText:   true,
		literal: func(d ddl.Default) (string, bool) {
			members, err := strconv.ParseUint(d.Text, 10, min(len(labels), 64))
			if d.Kind == ddl.DefaultNumber && err == nil {
				return string(appendMembers(nil, labels, members)), true
			}
			text, ok := stringLiteral(d)
			members = 0
			for member := range strings.SplitSeq(text, ",") {
				i := findLabel(labels, member)
				if i < 0 {
					return text, ok
				}
				members |= 1 << i
			}
			return string(appendMembers(nil, labels, members)), ok
		},
	}
}

// appendMembers starts with an empty dst. Like the servers, it writes no comma
// after an empty label that comes first.
func appendMembers(dst []byte, labels []string, members uint64) []byte {
	for ; members != 0; members &= members - 1 {
		if len(dst) > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, labels[bits.TrailingZeros64(members)]...)
	}
	return dst
}

// findLabel allows for a collation that ignores letter case.
func findLabel(labels []string, text string) int {
	text = strings.TrimRight(text, " ")
	if i := slices.Index(labels, text); i >= 0 {
		return i
	}
	return slices.IndexFunc(labels, func(label string) bool { return strings.EqualFold(label, text) })
}
