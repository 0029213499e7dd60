package registry

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope/avroenc"
)

// HeadSize is the length of what Confluent's wire format puts before a payload: a zero
// byte, and the schema's id in four.
const HeadSize = 5

// Head returns what goes before the payloads of a schema.
func Head(id int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(id)) }

// ID returns the schema's id, if data has the form of Confluent's wire format.
func ID(data []byte) (id int, ok bool) {
	if len(data) < HeadSize || data[0] != 0 {
		return 0, false
	}
	return int(binary.BigEndian.Uint32(data[1:])), true
}

// A Ref is how a record names the schema of its key or its value.
type Ref struct {
	// ID counts unless there is a GUID.
	ID   int64
	GUID uuid.UUID
	// Global makes the ID that of one of Apicurio's versions, and not of its content.
	Global   bool
	Encoding avroenc.Encoding
}

func (r Ref) String() string {
	if r.GUID != uuid.Nil {
		return "schema " + r.GUID.String()
	}
	return fmt.Sprint("schema ", r.ID)
}

const guidMagic = 1

// The names of headers, by role.
var (
	confluentHeader = [...]string{connect.RoleKey: "__key_schema_id", connect.RoleValue: "__value_schema_id"}
	globalHeader    = [...]string{connect.RoleKey: "apicurio.key.globalId", connect.RoleValue: "apicurio.value.globalId"}
	contentHeader   = [...]string{connect.RoleKey: "apicurio.key.contentId", connect.RoleValue: "apicurio.value.contentId"}
	encodingHeader  = [...]string{connect.RoleKey: "apicurio.key.encoding", connect.RoleValue: "apicurio.value.encoding"}
)

// Headers returns those that name a schema, for a payload with no head.
func (c *Client) Headers(ref Ref, role connect.Role) []kgo.RecordHeader {
	if c.apicurio == nil {
		return []kgo.RecordHeader{{Key: confluentHeader[role], Value: append([]byte{guidMagic}, ref.GUID[:]...)}}
	}
	name, encoding := contentHeader[role], "BINARY"
	if ref.Global {
		name = globalHeader[role]
	}
	if ref.Encoding == avroenc.JSON {
		encoding = "JSON"
	}
	return []kgo.RecordHeader{{Key: name, Value: binary.BigEndian.AppendUint64(nil, uint64(ref.ID))}, {Key: encodingHeader[role], Value: []byte(encoding)}}
}

// Head returns what names a schema before a payload.
func (c *Client) Head(ref Ref) ([]byte, error) {
	switch {
	case c.apicurio != nil && c.apicurio.longIDs:
		return binary.BigEndian.AppendUint64([]byte{0}, uint64(ref.ID)), nil
	case ref.ID > math.MaxInt32:
		return nil, fmt.Errorf("the id of %s does not fit in four bytes; set %s to Legacy8ByteIdHandler", ref, idHandler.Name())
	}
	return Head(int(ref.ID)), nil
}

// errUnnamed says that a key or a value is in none of the wire formats.
var errUnnamed = errors.New("it names no schema")

var errApicurios = errors.New("a header of Apicurio's names its schema; give that registry's own URL, which ends in /apis/registry/v2 or v3")

// Split finds the schema of a key or a value. As in Java's deserializers, a header goes before a head.
func (c *Client) Split(role connect.Role, data []byte, headers []kgo.RecordHeader) (_ Ref, datum []byte, _ error) {
	if c.apicurio != nil {
		return c.apicurio.split(role, data, headers)
	}
	named := lastHeader(headers, confluentHeader[role])
	if len(named) == 1+len(uuid.Nil) && named[0] == guidMagic {
		return Ref{GUID: uuid.UUID(named[1:])}, data, nil
	}
	if id, ok := ID(named); ok {
		return Ref{ID: int64(id)}, data, nil
	}
	if NamedByApicurio(role, headers) {
		return Ref{}, nil, errApicurios
	}
	if id, ok := ID(data); ok {
		return Ref{ID: int64(id)}, data[HeadSize:], nil
	}
	return Ref{}, nil, errUnnamed
}

// NamedByApicurio reports whether a header of Apicurio's names the schema. The payload
// is then bare, though it often begins with a zero byte.
func NamedByApicurio(role connect.Role, headers []kgo.RecordHeader) bool {
	return lastHeader(headers, globalHeader[role]) != nil || lastHeader(headers, contentHeader[role]) != nil
}

func (a *apicurio) split(role connect.Role, data []byte, headers []kgo.RecordHeader) (ref Ref, datum []byte, _ error) {
	const long = 8
	ref = Ref{Global: a.global, Encoding: a.encoding}
	switch string(lastHeader(headers, encodingHeader[role])) {
	case "JSON":
		ref.Encoding = avroenc.JSON
	case "BINARY":
		ref.Encoding = avroenc.Binary
	}
	global, content := lastHeader(headers, globalHeader[role]), lastHeader(headers, contentHeader[role])
	switch id, hasHead := ID(data); {
	case len(content) == long:
		ref.ID, ref.Global, datum = int64(binary.BigEndian.Uint64(content)), false, data
	case len(global) == long:
		ref.ID, ref.Global, datum = int64(binary.BigEndian.Uint64(global)), true, data
	case hasHead && !a.longIDs:
		ref.ID, datum = int64(id), data[HeadSize:]
	case hasHead && len(data) > long:
		ref.ID, datum = int64(binary.BigEndian.Uint64(data[1:])), data[1+long:]
	default:
		return Ref{}, nil, errUnnamed
	}
	return ref, datum, nil
}

func lastHeader(headers []kgo.RecordHeader, name string) []byte {
	for _, h := range slices.Backward(headers) {
		if h.Key == name {
			return h.Value
		}
	}
	return nil
}
