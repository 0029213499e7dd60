package capture

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	columnRules = Settings.Group(GroupColumns)

	truncated = PatternList(columnRules, "column.truncate.to.<n>.chars").Doc("Columns whose text or bytes are cut to that length. Keys are not.")
	masked    = PatternList(columnRules, "column.mask.with.<n>.chars").Doc("Text columns that are replaced with that many asterisks. Keys are not.")
	hashedV1  = PatternList(columnRules, "column.mask.hash.<algorithm>.with.salt.<salt>").
			Doc("Text columns that are replaced with a salted hash of their serialised Java string, cut to the column's length. Keys are not.")
	hashedV2       = PatternList(columnRules, "column.mask.hash.v2.<algorithm>.with.salt.<salt>").Doc("The same, with a hash of the UTF-8 text.")
	typedColumns   = PatternList(columnRules, "column.propagate.source.type").Doc("Columns whose schema also tells the database's type, length and scale.")
	typedDatatypes = PatternList(columnRules, "datatype.propagate.source.type").Doc("The same by type, as `schema.table.type`.")
)

// longestMask is far beyond use, and keeps a typing error from taking the
// worker's memory.
const longestMask = 1 << 20

// A rewriter changes a column's value on its way into the event.
type rewriter func(v envelope.Value, a *envelope.Arena) envelope.Value

// A mapper is one truncation, mask or hash setting.
type mapper struct {
	columns Patterns
	// plan returns what the mapper adds to a column's schema, and its rewriter.
	// Either may be nil.
	plan   func(c Column) ([]envelope.Param, rewriter)
	isHash bool
}

var maskedParam = []envelope.Param{{Name: "masked", Value: "true"}}

// newMappers lists them in Debezium's order, since the first that matches a
// column is the only one to apply.
func newMappers(cfg connect.Config) (mappers []mapper, problems []connect.Problem) {
	for _, m := range truncated.Members(cfg) {
		n, err := strconv.ParseInt(m.Parts[0], 10, 32)
		if err != nil {
			problems = append(problems, Invalid(m.Key, "the length in its name is too large"))
		}
		mappers = append(mappers, mapper{columns: m.Value, plan: func(c Column) ([]envelope.Param, rewriter) { return planTruncation(c, int(n)) }})
	}
	for _, m := range masked.Members(cfg) {
		n, err := strconv.Atoi(m.Parts[0])
		if err != nil || n > longestMask {
			problems = append(problems, Invalid(m.Key, "the length in its name must be at most %d", longestMask))
			continue
		}
		mask := envelope.String(strings.Repeat("*", n))
		mappers = append(mappers, mapper{columns: m.Value, plan: forText(func(Column) rewriter {
			return func(envelope.Value, *envelope.Arena) envelope.Value { return mask }
		})})
	}
	for _, family := range []*connect.Setting[Patterns]{hashedV1, hashedV2} {
		for _, m := range family.Members(cfg) {
			h, err := newHasher(m.Parts[0], m.Parts[1], family == hashedV1)
			if err != nil {
				problems = append(problems, Invalid(family.Name(), "%v", err)) // m.Key holds the salt
			}
			mappers = append(mappers, mapper{columns: m.Value, plan: forText(h.rewriter), isHash: true})
		}
	}
	return mappers, problems
}

func forText(plan func(Column) rewriter) func(Column) ([]envelope.Param, rewriter) {
	return func(c Column) ([]envelope.Param, rewriter) {
		if !c.IsText {
			return maskedParam, nil // Debezium says so, though it masks nothing
		}
		return maskedParam, plan(c)
	}
}

// mapColumn returns the schema of a column in the value, and its rewriter.
func (r *Rules) mapColumn(id TableID, c Column) (*envelope.Schema, rewriter, error) {
	var params []envelope.Param
	var rewrite rewriter
	mayPropagate := true
	for _, m := range r.mappers {
		ok, err := m.columns.matchTable(id, "."+c.Name)
		if err != nil {
			return nil, nil, err
		}
		if ok {
			params, rewrite = m.plan(c)
			// In Debezium propagation beats a hash, which lays the column bare.
			mayPropagate = m.isHash
			if rewrite == nil && c.IsText && !m.isHash {
				continue // a truncation that cuts nothing must not beat a mask either
			}
			break
		}
	}
	if mayPropagate {
		typed, err := r.propagatesType(id, c)
		if err != nil {
			return nil, nil, err
		}
		if typed {
			params = slices.Concat(c.SourceParams, params)
		}
	}
	schema := *c.Schema
	schema.Params = slices.Concat(schema.Params, params)
	return schema.Intern(), rewrite, nil
}

func (r *Rules) propagatesType(id TableID, c Column) (bool, error) {
	if ok, err := typedColumns.Get(r.cfg).matchTable(id, "."+c.Name); ok || err != nil {
		return ok, err
	}
	return typedDatatypes.Get(r.cfg).matchTable(id, "."+c.TypeName)
}

func planTruncation(c Column, n int) ([]envelope.Param, rewriter) {
	if c.Length > 0 && c.Length <= n {
		return nil, nil
	}
	params := []envelope.Param{{Name: "truncateLength", Value: strconv.Itoa(n)}}
	isText := c.Schema.Type == envelope.TypeString
	if !isText && (c.Schema.Type != envelope.TypeBytes || c.Schema.Name != "") {
		return params, nil
	}
	return params, func(v envelope.Value, _ *envelope.Arena) envelope.Value {
		switch b := v.Bytes(); {
		case len(b) <= n || v.IsUnchanged(): // a cut placeholder would pass for data
			return v
		case isText:
			return envelope.Bytes(firstUnits(b, n))
		default:
			return envelope.Bytes(b[:n])
		}
	}
}

// firstUnits cuts UTF-8 text to n UTF-16 units, as Java counts, but never
// through a character.
func firstUnits(text []byte, n int) []byte {
	for i := 0; i < len(text); {
		_, size := utf8.DecodeRune(text[i:])
		if n -= 1 + size/4; n < 0 {
			return text[:i]
		}
		i += size
	}
	return text
}
