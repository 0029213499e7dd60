package mytypes

import (
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"strconv"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

var errAddress = malformed("a UUID or an IP address")

// MariaDB's UUID, INET4 and INET6 are text in a snapshot, and a BINARY in the binlog.
func addressCodec(t ddl.Type) *codec {
	c := &codec{schema: envelope.Schema{Type: envelope.TypeString}, fromText: asIs, zero: "::"}
	size, format, parse := 16, appendInet6, parseInet
	switch t {
	case ddl.UUID:
		c.schema, c.zero, format, parse = semantic.UUID(), uuid.Nil.String(), appendUUID, parseUUID
	case ddl.Inet4:
		c.zero, size, format = "0.0.0.0", 4, appendInet4
	}
	fromLog := func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		if len(cell) > size {
			return envelope.Value{}, errAddress
		}
		const longest = len("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff")
		cell = padded(cell, size, a)
		return envelope.Bytes(a.Keep(format(a.Reserve(longest), cell))), nil
	}
	c.fromLog = exactly(binlog.TypeString, size, fromLog)
	c.literal = func(d ddl.Default) (string, bool) {
		text, _ := stringLiteral(d)
		raw := []byte(text)
		if d.Kind == ddl.DefaultString {
			raw = parse(text)
		}
		if len(raw) != size {
			return "", false
		}
		return string(format(nil, raw)), true
	}
	return c
}

func parseUUID(text string) []byte {
	id, err := uuid.Parse(text)
	if err != nil {
		return nil
	}
	return id[:]
}

func parseInet(text string) []byte {
	address, _ := netip.ParseAddr(text)
	return address.AsSlice()
}

func appendUUID(dst, id []byte) []byte {
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, id = append(hex.AppendEncode(dst, id[:size]), '-'), id[size:]
	}
	return hex.AppendEncode(dst, id)
}

func appendInet4(dst, address []byte) []byte { return netip.AddrFrom4([4]byte(address)).AppendTo(dst) }

// appendInet6 writes MariaDB's text, which unlike RFC 5952's also shortens a
// single zero group, and has dots in an IPv4-compatible address.
func appendInet6(dst, address []byte) []byte {
	group := func(i int) uint64 { return uint64(binary.BigEndian.Uint16(address[2*i:])) }
	gap, gapSize := -1, 0
	for i, run := 0, 0; i < 8; i++ {
		if run++; group(i) != 0 {
			run = 0
		} else if run > gapSize {
			gap, gapSize = i+1-run, run
		}
	}
	for i := 0; i < 8; i++ {
		switch {
		case i == gap:
			if i == 0 {
				dst = append(dst, ':')
			}
			dst, i = append(dst, ':'), i+gapSize-1
		case i == 6 && gap == 0 && (gapSize == 6 || gapSize == 5 && group(5) == 0xffff):
			return appendInet4(dst, address[12:])
		default:
			if dst = strconv.AppendUint(dst, group(i), 16); i < 7 {
				dst = append(dst, ':')
			}
		}
	}
	return dst
}
