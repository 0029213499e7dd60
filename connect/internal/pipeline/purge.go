package pipeline

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// A LeftTrail is the trail of a task that has stopped.
type LeftTrail struct {
	// Topics are those that exist. The state's comes last.
	Topics []string
	// Group and Connector name who wrote it last. They are empty if the state does not tell.
	Group, Connector string

	admin []kgo.Opt
}

// FindTrails changes nothing. Of opts it needs Config, Producer, Admin and Log.
func FindTrails(ctx context.Context, opts Options, task connect.Task) (found []LeftTrail, err error) {
	for _, t := range trailsOf(&Pipeline{opts: opts}, task) {
		if t.partition == nil {
			continue
		}
		if left, err := t.find(ctx); err != nil {
			return nil, err
		} else if len(left.Topics) > 0 {
			found = append(found, left)
		}
	}
	return found, nil
}

func trailsOf(p *Pipeline, task connect.Task) []*trail {
	trails := []*trail{newTrail(p, task)}
	bundle, _ := task.(connect.Bundle)
	for _, part := range bundle {
		trails = append(trails, newPartTrail(p, part))
	}
	return trails
}

func (t *trail) find(ctx context.Context) (LeftTrail, error) {
	left := LeftTrail{admin: t.p.opts.Admin}
	client, log, err := (&state{trail: t}).open()
	if err != nil {
		return left, err
	}
	defer client.Close()
	var trailID string
	for _, name := range []string{t.topic, t.state} {
		switch id, err := (&topics{producer: client}).lookUp(ctx, name, false); {
		case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.TopicAuthorizationFailed):
			continue // a connector that may not use a topic has not created it
		case err != nil:
			return left, fmt.Errorf("look up topic %s: %w", name, err)
		case name == t.topic:
			trailID = base64.RawURLEncoding.EncodeToString(id[:])
		}
		left.Topics = append(left.Topics, name)
	}
	if !slices.Contains(left.Topics, t.state) {
		return left, nil
	}
	_, last, err := t.readState(ctx, log)
	// trail.topic may since have been set to any topic at all.
	if trailID == "" || trailID == last.TrailID {
		left.Group, left.Connector = last.Group, last.Connector
	}
	return left, err
}

// Delete takes the state's topic last, so that a second try still finds the owner.
func (l LeftTrail) Delete(ctx context.Context) error {
	client, err := kgo.NewClient(l.admin...)
	if err != nil {
		return err
	}
	defer client.Close()
	for _, name := range l.Topics {
		err := topiclog.Retry(ctx, func() error {
			if _, err := kadm.NewClient(client).DeleteTopic(ctx, name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return err
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("delete topic %s, which needs the right Delete on it: %w", name, err)
		}
	}
	return nil
}
