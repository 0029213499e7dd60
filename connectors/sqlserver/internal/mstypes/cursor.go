package mstypes

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/envelope"
)

// Cursor writes a value of the driver's as a text from which [Type.Literal] makes it again.
func (t Type) Cursor(v any) string {
	switch v := v.(type) {
	case bool:
		return map[bool]string{false: "0", true: "1"}[v]
	case float32:
		return strconv.FormatFloat(float64(v), 'e', -1, 64)
	case float64:
		return strconv.FormatFloat(v, 'e', -1, 64)
	case time.Time:
		return v.Format(t.timeLayout())
	case []byte:
		switch t.System {
		case typeDecimal, typeNumeric, typeMoney, typeSmallMoney:
			return string(v)
		case typeGUID:
			text, _ := guid(v, &envelope.Arena{}) // one of another length gives no literal
			return text.Text()
		}
		return hex.EncodeToString(v)
	}
	return fmt.Sprint(v)
}

// timeLayout is read alike under every DATEFORMAT and language.
func (t Type) timeLayout() string {
	switch t.System {
	case typeDate:
		return time.DateOnly
	case typeTime:
		return "15:04:05.0000000"
	case typeDateTime, typeSmallDateTime:
		return "2006-01-02T15:04:05.000"
	case typeDateTimeOffset:
		return "2006-01-02T15:04:05.0000000-07:00"
	}
	return "2006-01-02T15:04:05.0000000"
}

var (
	numberText    = regexp.MustCompile(`^-?[0-9]*\.?[0-9]+(e[-+]?[0-9]+)?$`)
	hexText       = regexp.MustCompile(`^([0-9a-f]{2})*$`)
	collationName = regexp.MustCompile(`^\w+$`)

	castNames = map[int]string{
		typeGUID: "uniqueidentifier", typeDate: "date", typeTime: "time", typeDateTime: "datetime", typeSmallDateTime: "smalldatetime",
		typeDateTime2: "datetime2", typeDateTimeOffset: "datetimeoffset",
	}
)

// Literal writes a cursor's text in SQL, with a type that compares as the column sorts.
// collation is the database's.
func (t Type) Literal(value, collation string) (string, error) {
	text := "N'" + strings.ReplaceAll(value, "'", "''") + "'"
	// The server drops a backslash before a line's end.
	text = strings.NewReplacer("\\\n", "\\' + N'\n", "\\\r", "\\' + N'\r").Replace(text)
	switch t.System {
	case typeNChar, typeNVarChar:
		return text, nil
	case typeChar, typeVarChar:
		// Under a SQL collation, Unicode text sorts by other rules.
		if t.Collation != collation && collationName.MatchString(t.Collation) {
			return fmt.Sprintf("CAST(CAST(%s AS nvarchar(4000)) COLLATE %s AS varchar(8000))", text, t.Collation), nil
		}
		return "CAST(" + text + " AS varchar(8000))", nil
	case typeBinary, typeVarBinary, typeRowVersion, typeCLR:
		if hexText.MatchString(value) {
			return "0x" + value, nil
		}
	case typeBit, typeTinyInt, typeSmallInt, typeInt, typeBigInt, typeDecimal, typeNumeric, typeMoney, typeSmallMoney, typeReal, typeFloat:
		if numberText.MatchString(value) {
			return value, nil
		}
	default:
		if name := castNames[t.System]; name != "" {
			return "CAST(" + text + " AS " + name + ")", nil
		}
		return "", fmt.Errorf("rows cannot be ordered by a %s", t.Name)
	}
	return "", errors.New("it is not of the column's type")
}
