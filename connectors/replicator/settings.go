package replicator

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connect/pattern"
	"github.com/spoorcdc/spoor/connect/registry"
)

const (
	clusterPrefix = "source.cluster."
	topicVariable = "${topic}"
	mostTasks     = 1000
)

var settings = new(connect.Settings)

var (
	cluster       = settings.Group("Source cluster")
	sourceServers = cluster.String(clusterPrefix + "bootstrap.servers").Required().Doc("The brokers to copy from.")
	sourceClient  = cluster.Password(clusterPrefix + "<setting>").
			Doc("A setting of the consumer that reads them, such as `security.protocol`. It takes none of the worker's.")

	topics      = settings.Group("Topics")
	topicNames  = topics.List("topics").Check(validNames).Doc("Topics to copy, by name. One that is named is copied even if it is internal or excluded.")
	topicsRegex = declarePattern(topics, "topics.regex").Doc("A regular expression for the whole names of further topics to copy.")
	excluded    = declarePattern(topics, "topics.exclude.regex").Doc("Topics that `topics.regex` does not take. It never takes internal ones.")
	nameFormat  = topics.String("topic.rename.format").Default(topicVariable).Check(validFormat).
			Doc("The name of a copy, in which `" + topicVariable + "` stands for the source's.")
	nameMap = connect.Declare(topics, "topic.rename.map", connect.List, parseNameMap).
		Doc("Names that do not follow the format, as `from:to` with commas between.")
	appending = topics.Bool("topic.append").Default("false").
			Doc("Whether a copy may begin in a partition that holds other records. `false` is what stops two replicators from copying in a circle.")
	discoveryInterval = topics.Millis("topic.poll.interval.ms", connect.Int, 100).Default("10000").Doc("How often to look for new topics and partitions.")

	registries     = settings.Group("Schema registries")
	sourceRegistry = declareRegistry("source.registry.", "the source's schema registry. With it, schemas are copied and their ids rewritten")
	targetRegistry = declareRegistry("target.registry.", "the registry to copy schemas to")
	schemaTopics   = [...]*connect.Setting[*pattern.Pattern]{
		connect.RoleKey: declarePattern(registries, "schemas.key.topics.regex").Default(".*").
			Doc("The source topics whose keys may be in the registry's wire format. Leave out those with binary keys, such as numbers."),
		connect.RoleValue: declarePattern(registries, "schemas.value.topics.regex").Default(".*").Doc("The same for values."),
	}

	taskID    = settings.Group("Tasks").Int("task.id", connect.Int, 0, mostTasks-1).Default("0").Doc("Set by the connector for each task.")
	taskCount = settings.Group("Tasks").Int("task.count", connect.Int, 1, mostTasks).Default("1").Doc("Set by the connector for each task.")
)

// declarePattern declares a setting whose value is nil if it is blank.
func declarePattern(set *connect.Settings, name string) *connect.Setting[*pattern.Pattern] {
	return connect.Declare(set, name, connect.String, func(text string) (*pattern.Pattern, error) {
		if text == "" {
			return nil, nil
		}
		return pattern.Compile(text)
	})
}

func matches(p *pattern.Pattern, name string) (bool, error) {
	if p == nil {
		return false, nil
	}
	return p.Matches(name)
}

func validFormat(format string) error {
	if strings.Count(format, topicVariable) != 1 {
		return errors.New("it must hold " + topicVariable + " once; topic.rename.map gives a topic any name")
	}
	return validNames([]string{strings.Replace(format, topicVariable, "topic", 1)})
}

func validNames(list []string) error {
	for _, name := range list {
		if !topicName.MatchString(name) || name == "." || name == ".." {
			return fmt.Errorf("%q is not a topic's name, which has 1 to 249 letters, digits, '.', '_' and '-'; a pattern goes in topics.regex", name)
		}
	}
	return nil
}

func parseNameMap(text string) (map[string]string, error) {
	renamed := map[string]string{}
	for item := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		from, to, ok := strings.Cut(item, ":")
		if from, to = strings.TrimSpace(from), strings.TrimSpace(to); !ok || renamed[from] != "" {
			return nil, errors.New("write it as from:to, with each source topic once")
		}
		if err := validNames([]string{from, to}); err != nil {
			return nil, err
		}
		renamed[from] = to
	}
	return renamed, nil
}

func invalid(key, format string, args ...any) connect.Problem {
	return connect.Problem{Key: key, Message: fmt.Sprintf(format, args...)}
}

// under gives the problems of a client's properties the keys that the user wrote.
func under(prefix string, problems []connect.Problem) []connect.Problem {
	for i, p := range problems {
		problems[i].Key, problems[i].Message = prefix+p.Key, "Under "+prefix+"*: "+p.Message
	}
	return problems
}

func consumerOptions(cfg connect.Config) ([]kgo.Opt, []connect.Problem) {
	const isolation = "isolation.level"
	// Each broker's answer is held whole, and decompressed, so Java's 50 MB are too many.
	props := map[string]string{"bootstrap.servers": sourceServers.Get(cfg), "client.id": "spoor-replicator", "fetch.max.bytes": "2097152", isolation: "read_committed"}
	for _, m := range sourceClient.Members(cfg) {
		props[m.Parts[0]] = m.Value
	}
	if !strings.EqualFold(strings.TrimSpace(props[isolation]), "read_committed") {
		return nil, []connect.Problem{invalid(clusterPrefix+isolation, "%s must be read_committed, or aborted records would be committed in the copy; remove it", clusterPrefix+isolation)}
	}
	opts, problems := kafka.Options(kafka.Consumer, props)
	// With the markers, a position passes the end of a transaction, which retention may then remove.
	return append(opts, kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset())), under(clusterPrefix, problems)
}

type registrySettings struct {
	prefix   string
	url, any *connect.Setting[string]
}

func declareRegistry(prefix, which string) registrySettings {
	return registrySettings{
		prefix, registries.String(prefix + "url").Doc("The URLs of " + which + "."),
		registries.Password(prefix + "<setting>").Doc("A setting of its client, as for the Avro converter: `basic.auth.*`, `bearer.auth.*`, `ssl.*` and others."),
	}
}

func (s registrySettings) isSet(cfg connect.Config) bool {
	return s.url.Get(cfg) != "" || s.any.IsSet(cfg)
}

func (s registrySettings) client(cfg connect.Config) (*registry.Client, []connect.Problem) {
	if s.url.Get(cfg) == "" {
		return nil, []connect.Problem{invalid(s.url.Name(), "Set %s: schemas are copied only between two registries", s.url.Name())}
	}
	props := map[string]string{"schema.registry.url": s.url.Get(cfg)}
	for _, m := range s.any.Members(cfg) {
		key := m.Parts[0]
		if strings.HasPrefix(key, "ssl.") {
			key = "schema.registry." + key
		}
		props[key] = m.Value
	}
	parsed, problems := registry.Settings.Parse(props)
	problems = under(s.prefix, append(problems, connect.UnknownKeys(props, "", registry.Settings)...))
	if connect.Failure(problems) != nil {
		return nil, problems
	}
	client, err := registry.New(parsed)
	if err != nil {
		problems = append(problems, invalid(s.url.Name(), "Under %s*: %v", s.prefix, err))
	}
	return client, problems
}
