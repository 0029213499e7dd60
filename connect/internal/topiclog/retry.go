package topiclog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Transient reports whether time may cure the failure of a Kafka request: it
// is not a refusal by a broker. A login or a certificate that is rejected is
// tried again, since its secret or its store may be about to change.
func Transient(err error) bool {
	var (
		broker *kerr.Error
		denied *kadm.AuthError
	)
	if errors.As(err, &broker) {
		return broker.Retriable || broker == kerr.SaslAuthenticationFailed
	}
	return !errors.As(err, &denied) && !errors.Is(err, kgo.ErrClientClosed)
}

// Retry calls try until it succeeds, it fails for good, or ctx is done.
func Retry(ctx context.Context, try func() error) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if err == nil || !Transient(err) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			if errors.Is(err, ctx.Err()) {
				return err
			}
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}
