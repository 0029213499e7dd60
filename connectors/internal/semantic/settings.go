package semantic

import "github.com/spoorcdc/spoor/connect"

// Modes are a connector's choices of representation.
type Modes struct {
	Decimal DecimalMode
	Time    TimeMode
	Binary  BinaryMode
}

// DeclareModes adds the settings of the modes to a set, and returns the
// function that reads them. The connectors differ in their default time mode.
func DeclareModes(set *connect.Settings, defaultTime TimeMode) func(connect.Config) Modes {
	decimal := declareMode(set, "decimal.handling.mode", DecimalPrecise, DecimalDouble, DecimalString).
		Default(string(DecimalPrecise)).
		Doc("How decimal and money columns are represented: `precise` as Connect decimals, " +
			"`double` as the nearest 64-bit float, `string` as their digits.")
	time := declareMode(set, "time.precision.mode", TimeAdaptive, TimeAdaptiveMicroseconds, TimeISOString,
		TimeConnect, TimeMicroseconds, TimeNanoseconds, TimeStructured).
		Default(string(defaultTime)).
		Doc("How dates, times and timestamps are represented: `adaptive` counts in the unit that the column's precision needs, " +
			"`adaptive_time_microseconds` does too but counts every time of day in microseconds, " +
			"`microseconds` and `nanoseconds` count in that unit, `connect` uses Connect's millisecond types, " +
			"`isostring` gives ISO 8601 text, and `structured` gives a struct of calendar fields.")
	binary := declareMode(set, "binary.handling.mode", BinaryBytes, BinaryBase64, BinaryBase64URLSafe, BinaryHex).
		Default(string(BinaryBytes)).
		Doc("How binary columns are represented: as `bytes`, or as a string in `base64`, `base64-url-safe` or `hex`.")
	return func(cfg connect.Config) Modes {
		return Modes{DecimalMode(decimal.Get(cfg)), TimeMode(time.Get(cfg)), BinaryMode(binary.Get(cfg))}
	}
}

func declareMode[M ~string](set *connect.Settings, name string, modes ...M) *connect.Setting[string] {
	choices := make([]string, len(modes))
	for i, mode := range modes {
		choices[i] = string(mode)
	}
	return set.Enum(name, choices...)
}
