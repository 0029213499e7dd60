package debezium

import (
	"github.com/spoorcdc/spoor/connect"
)

const modeKey = "delete.tombstone.handling.mode"

var (
	unwrapSettings = new(connect.Settings)

	unwrapMode = unwrapSettings.Enum(modeKey, "drop", "tombstone", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone").Default("tombstone").
			Doc("What a delete becomes: nothing, a null that keeps its schema, the old row with `__deleted`, that and then a tombstone, or a tombstone.")
	routeByField = unwrapSettings.String("route.by.field").Default("").
			Doc("A string column whose value, unless it is null or blank, becomes the topic.")
	addFieldsPrefix = unwrapSettings.String("add.fields.prefix").Default("__").
			Doc("What goes before the name of each added field.")
	addFields = connect.Declare(unwrapSettings, "add.fields", connect.List, parseReferences).Default("").
			Doc("Fields of the envelope to add to the row, such as `op,table,source.ts_ms:committed`.")
	addHeadersPrefix = unwrapSettings.String("add.headers.prefix").Default("__").
				Doc("What goes before the name of each added header.")
	addHeaders = connect.Declare(unwrapSettings, "add.headers", connect.List, parseReferences).Default("").
			Doc("Fields of the envelope to add as headers, written as in `add.fields`.")
	dropFieldsHeader = unwrapSettings.String("drop.fields.header.name").
				Doc("A header that lists fields to remove from the row.")
	dropFieldsFromKey = unwrapSettings.Bool("drop.fields.from.key").Default("false").
				Doc("Removes the listed fields from the key too.")
	dropOnlyOptional = unwrapSettings.Bool("drop.fields.keep.schema.compatible").Default("true").
				Doc("Removes a listed field only if it is optional.")
	rewriteDefaults = unwrapSettings.Bool("replace.null.with.default").Default("true").
			Doc("In the two rewrite modes, puts a column's default in place of null.")

	oldDropTombstones = unwrapSettings.Bool("drop.tombstones").Default("true").SupersededBy(modeKey).
				Doc("An old setting for whether tombstones are dropped. It counts only without `" + modeKey + "`.")
	oldDeleteMode = unwrapSettings.Enum("delete.handling.mode", "drop", "rewrite", "none").Default("drop").SupersededBy(modeKey).
			Doc("An old setting for what a delete becomes. It counts only without `" + modeKey + "`.")
)

func init() {
	unwrapSettings.Refuse("add.source.fields", connect.List, "", "One setting adds all fields, also those of the source block. List them in `add.fields`.")
	unwrapSettings.Refuse("operation.header", connect.Boolean, "false", "One setting adds all headers, also that of the operation. Set `add.headers=op`.")
}

// A deletion is what becomes of a delete event.
type deletion uint8

const (
	deleteDropped   deletion = iota
	deleteNulled             // a null value that keeps the row's schema
	deleteTombstone          // no value and no schema
	deleteRewritten          // the old row, flagged
)

func deleteHandling(cfg connect.Config) (deletes deletion, keepTombstones bool) {
	byName := map[string]deletion{
		"drop":                   deleteDropped,
		"none":                   deleteNulled,
		"tombstone":              deleteNulled,
		"delete-to-tombstone":    deleteTombstone,
		"rewrite":                deleteRewritten,
		"rewrite-with-tombstone": deleteRewritten,
	}
	if !unwrapMode.IsSet(cfg) && (oldDeleteMode.IsSet(cfg) || oldDropTombstones.IsSet(cfg)) {
		return byName[oldDeleteMode.Get(cfg)], !oldDropTombstones.Get(cfg)
	}
	mode := unwrapMode.Get(cfg)
	return byName[mode], mode == "rewrite-with-tombstone"
}
