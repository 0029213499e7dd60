package mstypes

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	numberLiteral = regexp.MustCompile(`^\(+(-?\d+\.?\d*(?:e[+-]?\d+)?)\)+$`)
	textLiteral   = regexp.MustCompile(`^\(+N?'((?:[^']|'')*)'\)+$`)
	binaryLiteral = regexp.MustCompile(`^\(+0x([[:xdigit:]]*)\)+$`)
)

// parseDefault gives a column's default as the driver would give the value, or nil if
// it is no literal. As in Debezium, a column of an alias type, a GUID or XML has none.
func parseDefault(c Column) any {
	if c.Default == nil || c.Type.User != c.Type.System {
		return nil
	}
	if m := numberLiteral.FindStringSubmatch(*c.Default); m != nil {
		return parseNumber(c.Type, strings.TrimSuffix(m[1], "."))
	}
	if m := textLiteral.FindStringSubmatch(*c.Default); m != nil {
		return parseText(c.Type, strings.ReplaceAll(m[1], "''", "'"))
	}
	if m := binaryLiteral.FindStringSubmatch(*c.Default); m != nil && (c.Type.System == typeBinary || c.Type.System == typeVarBinary || c.Type.System == typeImage) {
		return orNil(hex.DecodeString(m[1]))
	}
	return nil
}

func orNil[T any](v T, err error) any {
	if err != nil {
		return nil
	}
	return v
}

func parseNumber(t Type, text string) any {
	switch t.System {
	case typeBit:
		n, err := strconv.ParseFloat(text, 64)
		return orNil(n != 0, err)
	case typeTinyInt, typeSmallInt, typeInt, typeBigInt:
		return orNil(strconv.ParseInt(text, 10, 64))
	case typeReal, typeFloat:
		return orNil(strconv.ParseFloat(text, 64))
	case typeDecimal, typeNumeric, typeMoney, typeSmallMoney:
		return []byte(text)
	case typeChar, typeVarChar, typeText, typeNChar, typeNVarChar, typeNText:
		return text
	}
	return nil
}

func parseText(t Type, text string) any {
	switch t.System {
	case typeChar, typeVarChar, typeText, typeNChar, typeNVarChar, typeNText:
		return text
	case typeDecimal, typeNumeric, typeMoney, typeSmallMoney:
		return []byte(text)
	case typeBit:
		return orNil(strconv.ParseBool(strings.ToLower(text)))
	case typeDate, typeTime, typeDateTime, typeSmallDateTime, typeDateTime2, typeDateTimeOffset:
		return parseTime(t, text)
	}
	return nil
}

// timeLayouts are those that mean the same in every language of the server.
var timeLayouts = []string{"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z07:00", "2006-01-02 15:04:05", "2006-01-02 15:04", "2006-01-02", "20060102", "15:04:05", "15:04"}

func parseTime(t Type, text string) any {
	for _, layout := range timeLayouts {
		v, err := time.Parse(layout, strings.Replace(text, "T", " ", 1))
		switch {
		case err != nil:
			continue
		case v.Year() == 0:
			v = v.AddDate(1900, 0, 0)
		}
		switch t.System {
		case typeSmallDateTime:
			return v.Round(time.Minute)
		case typeDateTime: // which counts in 300ths of a second
			ticks := (time.Duration(v.Nanosecond())*300 + time.Second/2) / time.Second
			return v.Truncate(time.Second).Add(ticks * time.Second / 300).Round(time.Millisecond)
		}
		return v
	}
	return nil
}
