package pgtypes

import (
	"encoding/hex"
	"errors"
	"math"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
)

// Settings are the connector's settings that shape schemas and values.
var Settings = &connect.Settings{}

var (
	group = Settings.Group("Data types")

	readModes = semantic.DeclareModes(group, semantic.TimeAdaptive)

	intervalMode = group.Enum("interval.handling.mode", "numeric", "string").Default("numeric").
			Doc("How intervals are represented: `numeric` in microseconds, with months of 30.4375 days, or `string` in ISO 8601.")
	hstoreMode = group.Enum("hstore.handling.mode", "json", "map").Default("json").
			Doc("How hstore columns are represented: as a string of `json`, or as a `map`.")
	moneyDigits = group.Int("money.fraction.digits", connect.Short, 0, math.MaxInt16).Default("2").
			Doc("The scale of money columns when `decimal.handling.mode` is `precise`. Amounts with more digits are rounded.")
	includeUnknown = group.Bool("include.unknown.datatypes").Default("false").
			Doc("Whether columns of a type that has no schema of its own are sent as the bytes of their text. Otherwise they are left out.")
	placeholder = connect.Declare(group, "unavailable.value.placeholder", connect.String, parsePlaceholder).
			Default("__debezium_unavailable_value").Formerly("toasted.value.placeholder").
			Doc("What stands for a large value that an update left unchanged, and that PostgreSQL therefore did not send. " +
			"After `hex:`, it is given as bytes.")
	readUnfitMode = semantic.DeclareUnfitMode(group, "NaN in a precise decimal")
)

func parsePlaceholder(text string) ([]byte, error) {
	digits, isHex := strings.CutPrefix(text, "hex:")
	if !isHex {
		return []byte(text), nil
	}
	b, err := hex.DecodeString(digits)
	if err != nil {
		return nil, errors.New(`"hex:" must be followed by pairs of hexadecimal digits`)
	}
	return b, nil
}

// BinaryMode returns how cfg represents raw bytes outside columns too, as in
// logical messages.
func BinaryMode(cfg connect.Config) semantic.BinaryMode { return readModes(cfg).Binary }

// SessionSettings returns the run-time parameters that every connection must
// set at its start, so that text forms are the ones that the decoders read.
//
// Two that also shape text are left as the role has them. search_path decides
// how a regclass is written, but the user's own queries depend on it. And
// lc_monetary is the only record of where a money value has its decimal point:
// the decoder reads the digits of any locale, and asks the server for the scale.
func SessionSettings() map[string]string {
	return map[string]string{
		"client_encoding":             "UTF8",
		"DateStyle":                   "ISO",
		"IntervalStyle":               "postgres",
		"TimeZone":                    "UTC",
		"bytea_output":                "hex",
		"extra_float_digits":          "3",
		"quote_all_identifiers":       "off",
		"standard_conforming_strings": "on",
	}
}

// options are the settings, read once.
type options struct {
	semantic.Modes
	intervalAsString bool
	hstoreAsMap      bool
	includeUnknown   bool
	moneyDigits      int
	placeholder      []byte
	unfit            semantic.UnfitMode
}

func readOptions(cfg connect.Config) options {
	return options{
		Modes:            readModes(cfg),
		intervalAsString: intervalMode.Get(cfg) == "string",
		hstoreAsMap:      hstoreMode.Get(cfg) == "map",
		includeUnknown:   includeUnknown.Get(cfg),
		moneyDigits:      int(moneyDigits.Get(cfg)),
		placeholder:      placeholder.Get(cfg),
		unfit:            readUnfitMode(cfg),
	}
}
