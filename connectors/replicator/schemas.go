package replicator

import (
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/registry"
)

const (
	// guidMagic begins a header that names its schema by GUID.
	guidMagic = 1
	guidSize  = 1 + 16
	// mostHeads bounds the memory of a task.
	mostHeads = 50_000
)

var (
	idHeaders = [...]string{connect.RoleKey: "__key_schema_id", connect.RoleValue: "__value_schema_id"}
	roleNames = [...]string{connect.RoleKey: "key", connect.RoleValue: "value"}
)

// A head is the bytes that name a schema: the magic byte, and an id or a GUID.
type head [guidSize]byte

// A use is a schema in one place, which decides its subject.
type use struct {
	topic *topic
	role  connect.Role
	head  head
}

// schemas gives records the target registry's names for their schemas.
type schemas struct {
	registrar
	heads map[use]head
	last  [2]struct {
		use use
		to  head
	}
}

func newSchemas(from, to *registry.Client, log *slog.Logger) *schemas {
	return &schemas{registrar: registrar{from: from, to: to, log: log}, heads: map[use]head{}}
}

// rewrite changes r in place. What follows a head, such as the indexes of Protobuf, stays.
func (s *schemas) rewrite(ctx context.Context, tp *topic, r *kgo.Record) error {
	for role, data := range [...][]byte{connect.RoleKey: r.Key, connect.RoleValue: r.Value} {
		if data == nil || !tp.hasSchemas[role] || registry.NamedByApicurio(connect.Role(role), r.Headers) {
			continue
		}
		named := headOf(data, r.Headers, idHeaders[role])
		if named == nil {
			continue
		}
		u, last := use{topic: tp, role: connect.Role(role)}, &s.last[role]
		if copy(u.head[:], named); u != last.use {
			to, err := s.translate(ctx, u)
			if err != nil {
				return fmt.Errorf("its %s: %w", roleNames[role], err)
			}
			last.use, last.to = u, to
		}
		copy(named, last.to[:])
	}
	return nil
}

// headOf returns the bytes that name the schema of data, or nil. As for Confluent's
// deserializers the last header comes first, and data is then bare, whatever it begins with.
func headOf(data []byte, headers []kgo.RecordHeader, name string) []byte {
	for i := len(headers) - 1; i >= 0; i-- {
		if headers[i].Key != name {
			continue
		}
		if value := headers[i].Value; len(value) >= guidSize && value[0] == guidMagic {
			return value[:guidSize]
		} else if value != nil {
			data = value
		}
		break
	}
	if _, ok := registry.ID(data); ok {
		return data[:registry.HeadSize]
	}
	return nil
}

func (s *schemas) translate(ctx context.Context, u use) (to head, err error) {
	if to, ok := s.heads[u]; ok {
		return to, nil
	}
	id, byGUID := int(binary.BigEndian.Uint32(u.head[1:])), u.head[0] == guidMagic
	if byGUID {
		if id, err = s.idOf(ctx, uuid.UUID(u.head[1:]).String()); err != nil {
			return to, err
		}
	}
	copied, err := s.copyUsed(ctx, id, u.topic, u.role)
	if err != nil {
		return to, err
	}
	if copy(to[:], registry.Head(copied.ID)); byGUID {
		guid, err := uuid.Parse(copied.GUID)
		if err != nil {
			return to, fmt.Errorf("a header names its schema by GUID, and the target registry gives none for subject %s; upgrade that to Confluent's 8.0 or its like", copied.Subject)
		}
		to = head(append([]byte{guidMagic}, guid[:]...))
	}
	if len(s.heads) >= mostHeads {
		clear(s.heads)
	}
	s.heads[u] = to
	return to, nil
}
