package outbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
)

var (
	settings = new(connect.Settings)

	idColumn        = settings.String("table.field.event.id").Default("id").Doc("The column that becomes the header `id`.")
	keyColumn       = settings.String("table.field.event.key").Default("aggregateid").Doc("The column that becomes the key.")
	payloadColumn   = settings.String("table.field.event.payload").Default("payload").Doc("The column that becomes the value.")
	timestampColumn = settings.String("table.field.event.timestamp").Doc("A timestamp column that gives the record's timestamp, in place of the event's `ts_ms`.")
	versionColumn   = settings.String("table.field.event.schema.version").Doc("An integer column that gives the version of the value's schema, if a column is placed in the envelope.")
	placements      = connect.Declare(settings, "table.fields.additional.placement", connect.List, parsePlacements).
			Doc("Further columns, as `column:header`, `column:envelope` or `column:partition`. A third part renames it.")
	onMissing = settings.Enum("table.field.additional.missing", "error", "ignore").Default("error").Doc("What happens if the table lacks such a column.")
	onUpdate  = settings.Enum("table.op.invalid.behavior", "warn", "error", "fatal").Default("warn").
			Doc("An update is dropped and logged at this level, or is `fatal` to the task.")

	expands = settings.Bool("table.expand.json.payload").Default("false").Doc("Turns a payload of JSON text into a struct.")
	onNull  = settings.Enum("table.json.payload.null.behavior", "ignore", "optional_bytes").Default("ignore").
		Doc("Whether a null in that JSON is left out, or is a field of bytes.")
	onEmptyArray = settings.Enum("table.json.payload.empty.array.behavior", "ignore", "optional_string").Default("ignore").
			Doc("Whether an empty array in it is left out, or is an array of strings.")
	fieldAdjustment = settings.Enum("field.name.adjustment.mode", "none", "avro", "avro_unicode").Default("none").
			Doc("How the names in it are made fit for Avro.")

	routeColumn      = settings.String("route.by.field").Default("aggregatetype").Doc("The string column that names the topic.")
	routeRegex       = edit.DeclarePattern(settings, "route.topic.regex").Default("(?<routedByValue>.*)").Doc("A Java regular expression. A value that it does not match wholly is the topic as it is.")
	routeReplacement = settings.String("route.topic.replacement").Default("outbox.event.${routedByValue}").Doc("The topic, with `$1` or `${name}` for a group.")
	emptyIsTombstone = settings.Bool("route.tombstone.on.empty.payload").Default("false").Doc("Sends a tombstone for a payload that is null or blank.")
)

func init() {
	settings.NoEffect("table.field.event.type", connect.String, "type", "To send the type, list it in `table.fields.additional.placement`.")
	const whyNoTracing = "Its spans need OpenTelemetry's Java SDK, and spoor runs no JVM. To pass a trace on, place its column in a header."
	settings.Refuse("tracing.span.context.field", connect.String, "tracingspancontext", whyNoTracing)
	settings.Refuse("tracing.operation.name", connect.String, "debezium-read", whyNoTracing)
	settings.Refuse("tracing.with.context.field.only", connect.Boolean, "false", whyNoTracing)
}

type placement struct{ column, where, alias string }

func parsePlacements(text string) (all []placement, err error) {
	for _, item := range edit.Items(text) {
		parts := strings.Split(item, ":")
		if len(parts) == 2 {
			parts = append(parts, parts[0])
		}
		if len(parts) != 3 {
			return nil, fmt.Errorf("%q is not column:place or column:place:name", item)
		}
		p := placement{strings.TrimSpace(parts[0]), strings.ToLower(strings.TrimSpace(parts[1])), strings.TrimSpace(parts[2])}
		if !slices.Contains([]string{"header", "envelope", "partition"}, p.where) {
			return nil, fmt.Errorf("the place in %q must be header, envelope or partition", item)
		}
		all = append(all, p)
	}
	return all, nil
}
