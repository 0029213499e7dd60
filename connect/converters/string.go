package converters

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/textenc"
)

var (
	stringSettings = baseSettings()
	encoding       = connect.Declare(stringSettings, "converter.encoding", connect.String, parseCharset).Default("UTF-8").
			Doc("The character set: " + charsetNames + ". A character that it lacks becomes `?`.")
)

// These are the character sets that every JVM has.
const charsetNames = "UTF-8, UTF-16, UTF-16BE, UTF-16LE, ISO-8859-1 or US-ASCII"

// A charset re-encodes text. The zero charset is UTF-8, which needs none.
type charset struct {
	mark       string // goes before any text that is not empty
	appendRune func(dst []byte, r rune) []byte
}

func parseCharset(name string) (charset, error) {
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToUpper(name)) {
	case "UTF8":
		return charset{}, nil
	case "UTF16":
		return charset{"\xfe\xff", utf16In(binary.BigEndian)}, nil
	case "UTF16BE":
		return charset{"", utf16In(binary.BigEndian)}, nil
	case "UTF16LE":
		return charset{"", utf16In(binary.LittleEndian)}, nil
	case "ISO88591", "LATIN1":
		return charset{"", oneByteUpTo(0xff)}, nil
	case "USASCII", "ASCII":
		return charset{"", oneByteUpTo(0x7f)}, nil
	}
	return charset{}, errors.New("spoor writes only " + charsetNames)
}

func utf16In(order binary.AppendByteOrder) func([]byte, rune) []byte {
	return func(dst []byte, r rune) []byte {
		if r > 0xffff {
			var high rune
			high, r = utf16.EncodeRune(r)
			dst = order.AppendUint16(dst, uint16(high))
		}
		return order.AppendUint16(dst, uint16(r))
	}
}

func oneByteUpTo(last rune) func([]byte, rune) []byte {
	return func(dst []byte, r rune) []byte {
		if r > last {
			r = '?'
		}
		return append(dst, byte(r))
	}
}

func configureString(cfg connect.Config) planner {
	target := encoding.Get(cfg)
	if target.appendRune == nil {
		return textenc.PlanToString
	}
	return func(schema *envelope.Schema) (envelope.Encoder, error) {
		encode, err := textenc.PlanToString(schema)
		if err != nil {
			return nil, err
		}
		return func(dst []byte, v envelope.Value) ([]byte, error) {
			withText, err := encode(dst, v)
			if err != nil || withText == nil {
				return nil, err
			}
			return target.reencode(withText, len(dst)), nil
		}, nil
	}
}

// reencode replaces the UTF-8 in b[start:]. It works in b's spare capacity.
func (c charset) reencode(b []byte, start int) []byte {
	end := len(b)
	if end > start {
		b = append(b, c.mark...)
	}
	for at := start; at < end; {
		r, size := utf8.DecodeRune(b[at:end])
		b, at = c.appendRune(b, r), at+size
	}
	return append(b[:start], b[end:]...)
}
