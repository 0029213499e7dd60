package envelope

import (
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"
)

// interned holds its schemas weakly, so that years of ALTER TABLE and deleted
// connectors do not add up.
var interned = struct {
	sync.Mutex
	byIdentity map[string]weak.Pointer[Schema]
}{byIdentity: map[string]weak.Pointer[Schema]{}}

// Intern returns the one shared copy of s. It keeps none of s's slices, nor
// the bytes of its default.
func (s Schema) Intern() *Schema {
	id := string(s.appendIdentity(nil))

	interned.Lock()
	defer interned.Unlock()
	if known := interned.byIdentity[id].Value(); known != nil {
		return known
	}
	s.Params = slices.Clip(slices.Clone(s.Params))
	s.Fields = slices.Clip(slices.Clone(s.Fields))
	s.Default = s.Default.Clone()
	interned.byIdentity[id] = weak.Make(&s)
	runtime.AddCleanup(&s, forget, id)
	return &s
}

func forget(id string) {
	interned.Lock()
	defer interned.Unlock()
	if interned.byIdentity[id].Value() == nil { // else it was interned again meanwhile
		delete(interned.byIdentity, id)
	}
}

// appendIdentity names nested schemas by address. That is safe because a live
// schema keeps them alive, and the entry of a dead one is never returned.
func (s *Schema) appendIdentity(b []byte) []byte {
	b = append(b, byte(s.Type))
	b = Bool(s.Optional).appendIdentity(b)
	b = binary.AppendVarint(b, int64(s.Version))
	b = appendCounted(b, s.Name)
	b = appendCounted(b, s.Doc)
	b = s.Default.appendIdentity(b)
	b = appendAddress(appendAddress(b, s.Key), s.Elem)
	b = binary.AppendUvarint(b, uint64(len(s.Params)))
	for _, p := range s.Params {
		b = appendCounted(appendCounted(b, p.Name), p.Value)
	}
	for _, f := range s.Fields {
		b = appendAddress(appendCounted(b, f.Name), f.Schema)
	}
	return b
}

func (v Value) appendIdentity(b []byte) []byte {
	b = binary.AppendUvarint(append(b, byte(v.kind)), v.n)
	b = append(b, v.Bytes()...)
	for _, item := range v.Items() {
		b = item.appendIdentity(b)
	}
	return b
}

func appendCounted(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendAddress(b []byte, s *Schema) []byte {
	return binary.AppendUvarint(b, uint64(uintptr(unsafe.Pointer(s))))
}
