package membership

import (
	"context"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A coordinator sends requests to the broker that keeps a group, and looks for
// that anew after any failure.
//
// The client looks again only when a dial fails or the broker tells it to. A
// frozen broker, or a dead one behind a proxy, does neither, and would keep the
// member out of its group for as long as it stays away.
type coordinator struct {
	client *kgo.Client
	group  string
	broker atomic.Pointer[kgo.Broker] // nil if it is not known
}

// Request makes one try. Any goroutine may call it.
func (c *coordinator) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	broker := c.broker.Load()
	if broker == nil {
		found := kadm.NewClient(c.client).FindGroupCoordinators(ctx, c.group)[c.group]
		if found.Err != nil {
			return nil, found.Err
		}
		broker = c.client.Broker(int(found.NodeID))
		c.broker.Store(broker)
	}
	resp, err := broker.Request(ctx, req)
	if err != nil || kerr.IsRetriable(errorOf(resp)) {
		c.broker.CompareAndSwap(broker, nil)
	}
	return resp, err
}

func errorOf(resp kmsg.Response) error {
	switch resp := resp.(type) {
	case *kmsg.JoinGroupResponse:
		return kerr.ErrorForCode(resp.ErrorCode)
	case *kmsg.SyncGroupResponse:
		return kerr.ErrorForCode(resp.ErrorCode)
	case *kmsg.HeartbeatResponse:
		return kerr.ErrorForCode(resp.ErrorCode)
	case *kmsg.LeaveGroupResponse:
		return kerr.ErrorForCode(resp.ErrorCode)
	}
	return nil
}

func (c *coordinator) heartbeat(ctx context.Context, member string, generation int32) error {
	req := kmsg.NewPtrHeartbeatRequest()
	req.Group, req.MemberID, req.Generation = c.group, member, generation
	resp, err := req.RequestWith(ctx, c)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.ErrorCode)
}
