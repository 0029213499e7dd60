package gtid

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Parse reads a set of either server, as the server or Debezium writes it. A
// UUID or a domain may be repeated, and white space is ignored.
func Parse(text string) (*Set, error) {
	s := &Set{}
	for item := range strings.SplitSeq(strings.Join(strings.Fields(text), ""), ",") {
		var err error
		if strings.Contains(item, ":") {
			err = s.parseSource(item)
		} else if item != "" {
			err = s.parseDomain(item)
		}
		if err != nil {
			return nil, fmt.Errorf("%q is no part of a GTID set: %w", item, err)
		}
	}
	if len(s.sources) > 0 && len(s.domains) > 0 {
		return nil, errors.New("a GTID set cannot mix MySQL's identifiers with MariaDB's")
	}
	return s, nil
}

var tagForm = regexp.MustCompile(`^[a-zA-Z_]\w{0,31}$`)

func (s *Set) parseSource(item string) error {
	parts := strings.Split(item, ":")
	id, err := uuid.Parse(parts[0])
	if err != nil {
		return err
	}
	tag := ""
	for i, part := range parts[1:] {
		if tagForm.MatchString(part) && i+2 < len(parts) {
			tag = strings.ToLower(part)
			continue
		}
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 63)
		last, err2 := strconv.ParseUint(to, 10, 63)
		if err1 != nil || err2 != nil || first == 0 || last < first {
			return errors.New("expected ranges such as 1-5 after the UUID")
		}
		s.addSpan((*[16]byte)(&id), tag, span{first, last})
	}
	return nil
}

func (s *Set) parseDomain(item string) error {
	first, rest, _ := strings.Cut(item, "-")
	second, third, _ := strings.Cut(rest, "-")
	domain, err1 := strconv.ParseUint(first, 10, 32)
	server, err2 := strconv.ParseUint(second, 10, 32)
	number, err3 := strconv.ParseUint(third, 10, 64)
	if err1 != nil || err2 != nil || err3 != nil {
		return errors.New("expected uuid:1-5 or domain-server-number")
	}
	if id := (ID{MariaDB: true, Domain: uint32(domain), Server: uint32(server), Number: number}); !s.Contains(id) {
		s.Add(id)
	}
	return nil
}

// Append writes the set as Debezium does, which gives a lone transaction as the
// range 7-7. The servers read that too.
func (s *Set) Append(dst []byte) []byte {
	s = s.orEmpty()
	for i := range s.sources {
		src := &s.sources[i]
		if i == 0 {
			dst = appendUUID(dst, &src.uuid)
		} else if src.uuid != s.sources[i-1].uuid {
			dst = appendUUID(append(dst, ','), &src.uuid)
		}
		if src.tag != "" {
			dst = append(append(dst, ':'), src.tag...)
		}
		for _, part := range src.spans {
			dst = strconv.AppendUint(append(dst, ':'), part.first, 10)
			dst = strconv.AppendUint(append(dst, '-'), part.last, 10)
		}
	}
	for i := range s.domains {
		if i > 0 || len(s.sources) > 0 {
			dst = append(dst, ',')
		}
		dst = s.domains[i].Append(dst)
	}
	return dst
}

func (s *Set) String() string { return string(s.Append(nil)) }

// IsMariaDB reports whether the set has identifiers of MariaDB's.
func (s *Set) IsMariaDB() bool { return len(s.orEmpty().domains) > 0 }

// AppendWire writes a MySQL set as the dump command takes it. The form with tags
// is used only when there is one, since servers before 8.3 lack it.
func (s *Set) AppendWire(dst []byte) []byte {
	s = s.orEmpty()
	count := uint64(len(s.sources))
	tagged := slices.ContainsFunc(s.sources, func(src source) bool { return src.tag != "" })
	if tagged {
		count = 1<<56 | count<<8 | 1
	}
	dst = binary.LittleEndian.AppendUint64(dst, count)
	for _, src := range s.sources {
		if dst = append(dst, src.uuid[:]...); tagged {
			dst = append(append(dst, byte(len(src.tag)<<1)), src.tag...)
		}
		dst = binary.LittleEndian.AppendUint64(dst, uint64(len(src.spans)))
		for _, part := range src.spans {
			dst = binary.LittleEndian.AppendUint64(dst, part.first)
			dst = binary.LittleEndian.AppendUint64(dst, part.last+1)
		}
	}
	return dst
}
