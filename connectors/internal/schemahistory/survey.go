package schemahistory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/spoorcdc/spoor/connect/tabular"
)

// Survey finds out whether the topic's brokers answer, which need not be the worker's.
func (t *Topic[P, O]) Survey(ctx context.Context) []tabular.Finding {
	if t == nil {
		return nil
	}
	defer t.Close()
	ctx, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	if _, _, err := t.bounds(ctx); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return []tabular.Finding{{Severity: tabular.SeverityError, Code: "history-unreachable", Setting: servers.Name(), Topic: t.name,
			Message: fmt.Sprintf("Cannot look up the schema history topic %s: %v", t.name, err),
			Cure:    fmt.Sprintf("Check %s, and the login under %sproducer.* and %[2]sconsumer.*; or remove %s, which spoor needs only without a trail or beside Debezium", servers.Name(), prefix, TopicName.Name())}}
	}
	return nil
}
