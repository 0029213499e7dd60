package sqltype

import (
	"bytes"
	"cmp"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

// guidOrder lists a uniqueidentifier's bytes from the most significant.
var guidOrder = [16]int{10, 11, 12, 13, 14, 15, 8, 9, 6, 7, 4, 5, 0, 1, 2, 3}

// Compare orders two values of a type. NULL comes first. Trailing spaces and zero
// bytes do not count, nor does case, unless the collation says so.
func Compare(t Type, a, b any) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Compare(a, b.(float64))
	case decimal.Decimal:
		return a.Cmp(b.(decimal.Decimal))
	case time.Time:
		return a.Compare(b.(time.Time))
	case string:
		return strings.Compare(t.Fold(strings.TrimRight(a, " ")), t.Fold(strings.TrimRight(b.(string), " ")))
	case []byte:
		if t.Kind == GUID {
			return compareGUIDs(a, b.([]byte))
		}
		return bytes.Compare(bytes.TrimRight(a, "\x00"), bytes.TrimRight(b.([]byte), "\x00"))
	}
	x, y := a.(Boxed), b.(Boxed)
	common := Common(x.Type, y.Type)
	return Compare(common, Convert(x.Value, x.Type, common), Convert(y.Value, y.Type, common))
}

func compareGUIDs(a, b []byte) int {
	for _, i := range guidOrder {
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return 0
}

// Fold returns text without the differences of case that the collation ignores.
func (t Type) Fold(text string) string {
	if c := strings.ToUpper(t.Collation); strings.Contains(c, "_CS") || strings.Contains(c, "_BIN") {
		return text
	}
	return strings.ToLower(text)
}

// Identical reports whether two values of a type are stored as the same bytes.
func Identical(t Type, a, b any) bool {
	return bytes.Equal(AppendValue(nil, t, a), AppendValue(nil, t, b))
}
