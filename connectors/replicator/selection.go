package replicator

import (
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

var (
	topicName = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)
	// internalName has those of brokers, registries, trails and MirrorMaker, and the usual ones of workers.
	internalName = regexp.MustCompile(`^_|[.-]internal$|(^|[._-])(connect|spoor)([._-]cluster)?[._-](configs?|offsets|status|statuses)$`)
)

// A selection says which topics are copied, under which names, and by which task.
type selection struct {
	cfg connect.Config
	// copied matches the names that the format has made, however often they were renamed since.
	copied *regexp.Regexp
}

func newSelection(cfg connect.Config) selection {
	s := selection{cfg: cfg}
	if before, after, _ := strings.Cut(nameFormat.Get(cfg), topicVariable); before+after != "" {
		s.copied = regexp.MustCompile(`(?:^|[._-])` + regexp.QuoteMeta(before) + `(.+)` + regexp.QuoteMeta(after) + `(?:$|[._-])`)
	}
	return s
}

func (s selection) names(topic string) bool { return slices.Contains(topicNames.Get(s.cfg), topic) }

func (s selection) target(topic string) string {
	if to := nameMap.Get(s.cfg)[topic]; to != "" {
		return to
	}
	return strings.Replace(nameFormat.Get(s.cfg), topicVariable, topic, 1)
}

// takes reports whether a topic is copied. For one that the user's patterns take
// and that is left out all the same, it says why.
func (s selection) takes(topic string, listed []string, isWorkers func(string) bool) (taken bool, whyNot string, err error) {
	if s.names(topic) {
		return true, "", nil
	}
	if wanted, err := matches(topicsRegex.Get(s.cfg), topic); !wanted || err != nil {
		return false, "", err
	}
	if unwanted, err := matches(excluded.Get(s.cfg), topic); unwanted || err != nil {
		return false, "", err
	}
	switch {
	case internalName.MatchString(topic) || isWorkers(topic) || isWorkers(s.target(topic)):
		return false, "it is internal", nil
	case s.isCopy(topic, listed):
		return false, "its name is that of a copy by " + nameFormat.Name(), nil
	}
	return true, "", nil
}

// isCopy holds for a name that the format makes. For one that merely contains such a
// name, as shop.north-east.sales does, the original must be among the source's sorted topics.
func (s selection) isCopy(topic string, listed []string) bool {
	if s.copied == nil {
		return false
	}
	match := s.copied.FindStringSubmatch(topic)
	if match == nil {
		return false
	}
	_, hasOriginal := slices.BinarySearch(listed, match[1])
	return hasOriginal || strings.Replace(nameFormat.Get(s.cfg), topicVariable, match[1], 1) == topic
}

// owns deals a topic's partitions out in turn. It depends on nothing else in the
// cluster, so tasks agree without talking, and a new partition moves no other.
func (s selection) owns(topic string, partition int32) bool {
	return (int64(crc32.ChecksumIEEE([]byte(topic)))+int64(partition))%taskCount.Get(s.cfg) == taskID.Get(s.cfg)
}
