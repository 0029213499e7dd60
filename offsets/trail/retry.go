package trail

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// final is an error that no further attempt can cure.
type final struct{ error }

// suspected is an error that is believed once the brokers have insisted on it.
type suspected struct{ error }

const (
	firstPause, longestPause = 5 * time.Millisecond, 500 * time.Millisecond
	// quietWait is how long a wait goes unmentioned.
	quietWait = time.Second
)

// persist repeats an attempt on a topic until it succeeds, cannot, or ctx is done.
func (c *cluster) persist(ctx context.Context, topic string, attempt func() error) error {
	began, logged := time.Now(), false
	var suspectedSince time.Time
	var cause error // the last failure that is not ctx's own
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := attempt()
		if err == nil {
			if logged {
				c.log.Info("The topic can be read now", "topic", topic)
			}
			return nil
		}
		clear(c.topics)
		if ctx.Err() != nil {
			return interrupted(ctx, cause)
		}
		if f, ok := errors.AsType[final](err); ok {
			return f.error
		}
		if k, ok := errors.AsType[*kerr.Error](err); ok && !k.Retriable || errors.Is(err, kgo.ErrClientClosed) {
			return err
		}
		cause = err
		if s, ok := errors.AsType[suspected](err); ok {
			if suspectedSince.IsZero() {
				suspectedSince = time.Now()
			}
			if cause = errUnconfirmed; time.Since(suspectedSince) >= c.grace {
				return s.error
			}
		} else {
			suspectedSince = time.Time{}
		}
		if !logged && time.Since(began) >= quietWait {
			c.log.Warn("Waiting for a topic", "topic", topic, "reason", cause.Error())
			logged = true
		}
		select {
		case <-ctx.Done():
			return interrupted(ctx, cause)
		case <-time.After(pause):
		}
	}
}

var errUnconfirmed = errors.New("the brokers lack what the trail lists, perhaps only for a moment")

// interrupted leaves the cause unwrapped: a broken connection is an io.EOF, which
// callers take for the trail's end.
func interrupted(ctx context.Context, cause error) error {
	if cause == nil {
		return ctx.Err()
	}
	return fmt.Errorf("%w while waiting: %s", ctx.Err(), cause.Error())
}
