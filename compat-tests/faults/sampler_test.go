package faults

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
)

const (
	sampleInterval = 50 * time.Millisecond
	sampleTimeout  = 500 * time.Millisecond
)

// A sampler notes what the database holds to be confirmed, and then where the
// offset topic ends. Only the end of the round shows which records before that
// were committed.
type sampler struct {
	confirmed func(context.Context) (uint64, error) // nil if nothing ever is
	admin     *kadm.Client
	topic     string

	mu      sync.Mutex
	samples []audit.Sample
}

func (s *sampler) run(ctx context.Context) {
	for ctx.Err() == nil {
		// An error is a server that is down, or a slot that is yet to be made.
		if sample, err := s.take(ctx, false); err == nil {
			s.keep(sample)
		}
		time.Sleep(sampleInterval)
	}
}

// take ends the topic before its open transaction if stable is set. That is right
// only while the commit is held: a commit's markers may follow its reply.
func (s *sampler) take(ctx context.Context, stable bool) (audit.Sample, error) {
	if s.confirmed == nil {
		return audit.Sample{}, errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	s.mu.Lock()
	confirmed, err := s.confirmed(ctx)
	s.mu.Unlock()
	if err != nil {
		return audit.Sample{}, err
	}
	list := s.admin.ListEndOffsets
	if stable {
		list = s.admin.ListCommittedOffsets
	}
	ends, err := list(ctx, s.topic)
	end, _ := ends.Lookup(s.topic, 0)
	return audit.Sample{Confirmed: confirmed, End: end.Offset}, errors.Join(err, end.Err)
}

func (s *sampler) keep(sample audit.Sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.samples = append(s.samples, sample)
}
