package offsetstore

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spoorcdc/spoor/offsets"
)

// A table is the fold of an offset topic, by connector and then by the key
// that [offsets.EncodeKey] gives for the partition.
type table map[string]map[string]*slot

// A slot holds the offset of one partition under each spelling of its key.
// There can be several, because Connect writes a PATCHed partition's fields in
// the order of the request. Records of two spellings are in no order.
type slot struct {
	partition offsets.Partition
	values    map[string][]byte
}

func (t table) apply(key, value []byte) error {
	connector, partition, err := offsets.DecodeKey(key)
	if err != nil {
		return err
	}
	usual, err := offsets.EncodeKey(connector, partition)
	if err != nil {
		return err
	}
	if t[connector] == nil {
		t[connector] = map[string]*slot{}
	}
	s := t[connector][string(usual)]
	if s == nil {
		s = &slot{partition, map[string][]byte{}}
		t[connector][string(usual)] = s
	}
	if value != nil {
		// Decoded on use, so that an unreadable offset holds its task up
		// instead of sending it back to an older one.
		s.values[string(key)] = slices.Clone(value)
	} else if delete(s.values, string(key)); len(s.values) == 0 {
		delete(t[connector], string(usual))
	}
	return nil
}

// offset prefers the usual spelling, which is the one that tasks write.
func (t table) offset(connector, usual string) (offsets.Offset, error) {
	s := t[connector][usual]
	if s == nil {
		return nil, nil
	}
	value, ok := s.values[usual]
	if !ok {
		value = s.values[t.spellings(connector, usual)[0]]
	}
	offset, err := offsets.DecodeValue(value)
	if err != nil {
		return nil, fmt.Errorf("the record with key %s is unreadable: %w; stop the connector, then PATCH or DELETE its offsets", usual, err)
	}
	return offset, nil
}

func (t table) spellings(connector, usual string) []string {
	if s := t[connector][usual]; s != nil {
		return slices.Sorted(maps.Keys(s.values))
	}
	return nil
}
