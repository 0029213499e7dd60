package harness

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// produce writes a record for each line. Its argument is the topic and the key.
func produce(t testbed.T, _ *run, s *side, st *step) {
	topic, key, _ := strings.Cut(st.arg, " ")
	ctx, cancel := context.WithTimeout(context.Background(), awaitLimit)
	defer cancel()
	client := s.kafka.Client(t, kgo.AllowAutoTopicCreation())
	for _, line := range contentLines(st.body) {
		testbed.Must(t, client.ProduceSync(ctx, &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(line)}).FirstErr())
	}
}

var (
	notificationID   = regexp.MustCompile(`(^\{|"payload":\{)"id":"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"(\}+$|,"type":"[A-Z_]+","aggregate_type")`)
	notificationData = regexp.MustCompile(`"additional_data":\{(.*?)\},"timestamp":\d{13}\b`)
	textMember       = regexp.MustCompile(`"\w+":"(?:[^"\\]|\\.)*"`)
)

// maskNotification also sorts its data, whose order in Java changes from run to run.
func maskNotification(text string) string {
	text = notificationData.ReplaceAllStringFunc(text, func(data string) string {
		members := textMember.FindAllString(data, -1)
		slices.Sort(members)
		return `"additional_data":{` + strings.Join(members, ",") + `},"timestamp":<ms>`
	})
	return notificationID.ReplaceAllString(text, `$1"id":"<uuid>"$2`)
}
