package assembly

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// Settings are those that every connector has beside its own.
var Settings = new(connect.Settings)

const whyOneVersion = "Each plugin is compiled in, in one version."

var (
	common = Settings.Group("Common")

	connectorName = common.String("name").Required().Check(printable).
			Doc("The connector's name, which is unique in its cluster. Its offsets are stored under it.")
	connectorClass = common.String("connector.class").Required().
			Doc("The kind of connector: its class, with or without the package and the ending `Connector`.")
	maxTasks = common.Int("tasks.max", connect.Int, 1, math.MaxInt32).Default("1").
			Doc("The most tasks that the connector may split its work into.")
	enforceMaxTasks = common.Bool("tasks.max.enforce").Default("true").
			Doc("Whether a connector fails if it makes more tasks than `tasks.max`.")
	_ = common.Class("key.converter").Doc("The converter for keys, in place of the worker's.")
	_ = common.String("key.converter.<setting>").
		Doc("A setting of the connector's `key.converter`, which takes none of the worker's.")
	_ = common.Class("value.converter").Doc("The converter for values, in place of the worker's.")
	_ = common.String("value.converter.<setting>").
		Doc("A setting of the connector's `value.converter`, which takes none of the worker's.")
	_ = common.Class("header.converter").Doc("The converter for headers, in place of the worker's.")
	_ = common.String("header.converter.<setting>").
		Doc("A setting of the connector's `header.converter`, which takes none of the worker's.")

	transformAliases = Settings.Group("Transforms").List("transforms").Default("").Check(distinct).
				Doc("Aliases of the transforms that each record passes, in order.")
	_ = Settings.Group("Transforms").String("transforms.<alias>.<setting>").
		Doc("A transform's class in `type`, the alias of a predicate that limits it in `predicate`, " +
			"`negate` to invert that, and the settings of its class.")
	predicateAliases = Settings.Group("Predicates").List("predicates").Default("").Check(distinct).
				Doc("Aliases of the predicates that transforms may name.")
	_ = Settings.Group("Predicates").String("predicates.<alias>.<setting>").
		Doc("A predicate's class in `type`, and the settings of that class.")

	overrides = Settings.Group("Client Overrides")
	_         = overrides.Password("producer.override.<setting>").
			Doc("A setting of the tasks' producer, if the worker's `connector.client.config.override.policy` allows it.")
	_ = overrides.Password("admin.override.<setting>").
		Doc("A setting of the client that creates the connector's topics, under the same policy.")
	_ = overrides.Password("consumer.override.<setting>").
		Doc("A connection setting of the client that reads `offsets.storage.topic`, under the same policy.")

	exactlyOnce = Settings.Group("Exactly Once Support").Enum("exactly.once.support", "requested", "required").Default("requested").
			Doc("`required` refuses to run on a worker whose `exactly.once.source.support` is not `enabled`.")

	offsetsTopic = Settings.Group("offsets.topic").String("offsets.storage.topic").Check(topiclog.CheckName).
			Doc("A topic of the connector's own for its offsets. The worker's topic is the fallback, and gets a copy.")
)

func init() {
	Settings.Include(pipeline.Settings)
	for _, plugin := range []string{"connector", "key.converter", "value.converter", "header.converter"} {
		common.NoEffect(plugin+".plugin.version", connect.String, "", whyOneVersion)
	}
	common.NoEffect("config.action.reload", connect.String, "restart",
		"No provider's values expire. Secrets are read afresh whenever a task starts or reconnects.")
}

//nolint:staticcheck // the messages are Connect's
func printable(name string) error {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("String may not contain control sequences")
	}
	return nil
}

//nolint:revive,staticcheck // the message is Connect's
func distinct(aliases []string) error {
	if len(slices.Compact(slices.Sorted(slices.Values(aliases)))) < len(aliases) {
		return errors.New("Duplicate alias provided.")
	}
	return nil
}
