package gtid

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// A Set is the transactions that have been seen. The zero Set is empty and
// ready, and a nil one can be read as empty.
//
// MySQL lists them exactly. MariaDB keeps only the last of each domain, which
// stands for all of the domain with a number up to its own.
type Set struct {
	sources []source // by UUID, then tag
	domains []ID     // by domain
}

// A source's spans are in order, at least one, and neither overlap nor touch.
type source struct {
	uuid  [16]byte
	tag   string
	spans []span
}

// A span includes both its ends.
type span struct{ first, last uint64 }

var empty Set

func (s *Set) orEmpty() *Set { return cmp.Or(s, &empty) }

func (s *Set) findSource(uuid *[16]byte, tag string) (int, bool) {
	low, high := 0, len(s.sources)
	for low < high { // by hand, since a generic search would copy each source
		mid := (low + high) / 2
		switch c := cmp.Or(bytes.Compare(s.sources[mid].uuid[:], uuid[:]), strings.Compare(s.sources[mid].tag, tag)); {
		case c == 0:
			return mid, true
		case c < 0:
			low = mid + 1
		default:
			high = mid
		}
	}
	return low, false
}

func (s *Set) findDomain(domain uint32) (int, bool) {
	return slices.BinarySearchFunc(s.domains, domain, func(id ID, domain uint32) int { return cmp.Compare(id.Domain, domain) })
}

// firstReaching returns the index of the first span that ends at n or later.
func firstReaching(spans []span, n uint64) int {
	i, _ := slices.BinarySearchFunc(spans, n, func(s span, n uint64) int { return cmp.Compare(s.last, n) })
	return i
}

// IsEmpty reports whether the set has no transaction.
func (s *Set) IsEmpty() bool { return s == nil || len(s.sources)+len(s.domains) == 0 }

// Add adds a transaction, and does not allocate for the next of a known source.
// On MariaDB it becomes the last of its domain whatever its number, since the
// order of the log is what a server resumes by. The zero ID adds nothing.
func (s *Set) Add(id ID) {
	if id.MariaDB {
		if i, ok := s.findDomain(id.Domain); ok {
			s.domains[i] = id
		} else {
			s.domains = slices.Insert(s.domains, i, id)
		}
	} else if !id.IsZero() {
		s.addSpan(&id.UUID, id.Tag, span{id.Number, id.Number})
	}
}

func (s *Set) addSpan(uuid *[16]byte, tag string, add span) {
	at, ok := s.findSource(uuid, tag)
	if !ok {
		s.sources = slices.Insert(s.sources, at, source{uuid: *uuid, tag: tag})
	}
	spans := s.sources[at].spans
	if n := len(spans); n > 0 && spans[n-1].last+1 == add.first {
		spans[n-1].last = add.last
		return
	}
	from := firstReaching(spans, add.first-1)
	to := from
	for ; to < len(spans) && spans[to].first-1 <= add.last; to++ {
		add = span{min(add.first, spans[to].first), max(add.last, spans[to].last)}
	}
	s.sources[at].spans = slices.Replace(spans, from, to, add)
}

// Contains reports whether the set has the transaction.
func (s *Set) Contains(id ID) bool {
	s = s.orEmpty()
	if id.MariaDB {
		i, ok := s.findDomain(id.Domain)
		return ok && id.Number <= s.domains[i].Number
	}
	return s.covers(&id.UUID, id.Tag, span{id.Number, id.Number})
}

func (s *Set) covers(uuid *[16]byte, tag string, part span) bool {
	at, ok := s.findSource(uuid, tag)
	if !ok {
		return false
	}
	spans := s.sources[at].spans
	i := firstReaching(spans, part.last)
	return i < len(spans) && spans[i].first <= part.first
}

// ContainsAll reports whether the set has every transaction of other.
func (s *Set) ContainsAll(other *Set) bool {
	s, other = s.orEmpty(), other.orEmpty()
	for i := range other.sources {
		src := &other.sources[i]
		for _, part := range src.spans {
			if !s.covers(&src.uuid, src.tag, part) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(other.domains, func(id ID) bool { return !s.Contains(id) })
}

// Equal reports whether both sets have the same transactions.
func (s *Set) Equal(other *Set) bool { return s.ContainsAll(other) && other.ContainsAll(s) }

// Clone returns a set that shares nothing with s.
func (s *Set) Clone() *Set { return s.Filter(func(string) bool { return true }) }

// Filter returns the transactions whose [ID.Source] keep accepts.
func (s *Set) Filter(keep func(source string) bool) *Set {
	kept := &Set{}
	for _, src := range s.orEmpty().sources {
		if keep(string(appendUUID(nil, &src.uuid))) {
			kept.sources = append(kept.sources, source{src.uuid, src.tag, slices.Clone(src.spans)})
		}
	}
	for _, id := range s.orEmpty().domains {
		if keep(id.Source()) {
			kept.domains = append(kept.domains, id)
		}
	}
	return kept
}

// Union returns the transactions that either set has.
func (s *Set) Union(other *Set) *Set {
	union := s.Clone()
	for _, src := range other.orEmpty().sources {
		for _, part := range src.spans {
			union.addSpan(&src.uuid, src.tag, part)
		}
	}
	for _, id := range other.orEmpty().domains {
		if !union.Contains(id) {
			union.Add(id)
		}
	}
	return union
}

// Subtract returns the transactions of s that other lacks. Of MariaDB's, that is
// the last of each domain in which s is ahead.
func (s *Set) Subtract(other *Set) *Set {
	s, other = s.orEmpty(), other.orEmpty()
	rest := &Set{}
	for _, src := range s.sources {
		var holes []span
		if at, ok := other.findSource(&src.uuid, src.tag); ok {
			holes = other.sources[at].spans
		}
		if spans := subtractSpans(src.spans, holes); len(spans) > 0 {
			rest.sources = append(rest.sources, source{src.uuid, src.tag, spans})
		}
	}
	for _, id := range s.domains {
		if !other.Contains(id) {
			rest.domains = append(rest.domains, id)
		}
	}
	return rest
}

func subtractSpans(spans, holes []span) (rest []span) {
	for _, part := range spans {
		for _, hole := range holes[firstReaching(holes, part.first):] {
			if hole.first > part.last {
				break
			}
			if hole.first > part.first {
				rest = append(rest, span{part.first, hole.first - 1})
			}
			part.first = hole.last + 1
		}
		if part.first <= part.last {
			rest = append(rest, part)
		}
	}
	return rest
}
