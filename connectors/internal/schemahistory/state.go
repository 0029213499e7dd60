package schemahistory

import (
	"context"
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// OpenState sends a task's first batch, after which it is known whether there is a state
// topic. If not, it returns nil, and a task that streams needs t, which may be nil.
func (t *Topic[P, O]) OpenState(ctx context.Context, e *capture.Emitter, out connect.Output, streams bool) (connect.State, error) {
	if err := e.Store(ctx, nil); err != nil {
		return nil, err
	}
	switch err := out.State().Write(ctx); {
	case !errors.Is(err, connect.ErrNoState):
		return out.State(), err
	case t == nil && streams:
		return nil, fmt.Errorf("the connector has no trail, and so nowhere to keep the definitions of tables; allow the trail, or set %s", TopicName.Name())
	}
	return nil, nil
}
