package mytypes

import (
	"errors"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
)

// Settings are the connector's settings that shape schemas and values.
var Settings = &connect.Settings{}

var (
	group = Settings.Group("Data types")

	readModes     = semantic.DeclareModes(group, semantic.TimeAdaptiveMicroseconds)
	readUnfitMode = semantic.DeclareUnfitMode(group, "the 31st of February")

	bigintMode = group.Enum("bigint.unsigned.handling.mode", "long", "precise").Default("long").
			Doc("How BIGINT UNSIGNED columns are represented: `precise` as Connect decimals, or `long` as 64-bit integers, " +
			"where a value from 2^63 up turns negative and is warned of.")
	timeAdjuster = group.Bool("enable.time.adjuster").Default("true").
			Doc("Whether the years 1 to 69 of a DATE or DATETIME are sent as 2001 to 2069, and 70 to 99 as 1970 to 1999.")
	comments = group.Bool("include.schema.comments").Default("false").
			Doc("Whether the comments of tables and columns are put in schemas and in schema change events.")

	converterNames = group.List("converters").
			Doc("Names of custom converters. Each has a `<name>.type`.")
	converterType = group.String("<name>.type").
			Doc("The class of a custom converter. spoor has `" + booleanConverters[0] + "`, which sends TINYINT columns as booleans.")
	converterSelector = capture.PatternList(group, "<name>.selector").
				Doc("The columns that a converter applies to, as `database.table.column`. By default, all.")
	converterLength = group.Bool("<name>.length.checker").
			Doc("Whether a converter applies only to columns declared as TINYINT(1), which is the default.")
)

var booleanConverters = []string{
	"io.debezium.connector.binlog.converters.TinyIntOneToBooleanConverter",
	"io.debezium.connector.mysql.converters.TinyIntOneToBooleanConverter",
}

func init() {
	for _, name := range []string{"database.connectionTimeZone", "database.serverTimezone", "database.timezone"} {
		group.NoEffect(name, connect.String, "", "A TIMESTAMP is read in UTC, whatever the zone of the server or the worker.")
	}
}

// SessionSQL must run on the connection of a snapshot before it reads rows or
// definitions, so that text forms are the ones that the decoders read.
const SessionSQL = "SET NAMES utf8mb4, time_zone = '+00:00', sql_mode = ''"

// IncludeComments reports whether cfg asks for the comments of tables and columns.
func IncludeComments(cfg connect.Config) bool { return comments.Get(cfg) }

// Check reports what is wrong with the settings beyond what [Settings] finds.
func Check(cfg connect.Config) []connect.Problem {
	var problems []connect.Problem
	if readModes(cfg).Time == semantic.TimeAdaptive {
		const key = "time.precision.mode"
		problems = append(problems, connect.Problem{Key: key, Message: capture.Word(key, "",
			errors.New("The 'adaptive' time.precision.mode is no longer supported"))}) //nolint:staticcheck // Debezium's words
	}
	for _, name := range converterNames.Get(cfg) {
		if !slices.Contains(booleanConverters, member(converterType, cfg, name, "")) {
			problems = append(problems, capture.Invalid(name+".type",
				"spoor runs no JVM, and its only converter is %s; name that, or remove %s from converters", booleanConverters[0], name))
		}
	}
	return problems
}

func member[T any](family *connect.Setting[T], cfg connect.Config, name string, dflt T) T {
	for _, m := range family.Members(cfg) {
		if m.Parts[0] == name {
			return m.Value
		}
	}
	return dflt
}

// options are the settings, read once.
type options struct {
	semantic.Modes
	unfit          semantic.UnfitMode
	preciseBigints bool
	adjustYears    bool
	comments       bool
	booleans       []booleanConverter
}

type booleanConverter struct {
	columns     capture.Filter
	checkLength bool
}

func readOptions(cfg connect.Config) options {
	o := options{
		Modes:          readModes(cfg),
		unfit:          readUnfitMode(cfg),
		preciseBigints: bigintMode.Get(cfg) == "precise",
		adjustYears:    timeAdjuster.Get(cfg),
		comments:       comments.Get(cfg),
	}
	for _, name := range converterNames.Get(cfg) {
		o.booleans = append(o.booleans, booleanConverter{
			columns:     capture.Filter{Include: member(converterSelector, cfg, name, nil)},
			checkLength: member(converterLength, cfg, name, true),
		})
	}
	return o
}
