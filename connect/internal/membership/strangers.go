package membership

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// outwaitStrangers is called for each join that members of another kind have
// blocked. Those that were killed go when their session times out, which is
// taken to be as long as ours. It fails once they have stayed longer.
func (m *member) outwaitStrangers(ctx context.Context) error {
	patience := m.SessionTimeout + grace
	if m.refusedSince.IsZero() {
		m.refusedSince = time.Now()
		m.Log.Warn("The group has members that are not spoor workers; waiting for them to go", "group", m.Group, "for", patience)
	}
	if time.Since(m.refusedSince) < patience {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{m.Group}
	resp, err := req.RequestWith(ctx, m.Client)
	if err == nil && len(resp.Groups) == 1 {
		if err = kerr.ErrorForCode(resp.Groups[0].ErrorCode); err == nil {
			return strangersError(resp.Groups[0])
		}
	}
	return fmt.Errorf("it has members that are not spoor workers, and they cannot be listed: %w; %s", err, cure)
}

const cure = "stop them all before you start spoor, or give spoor a group.id and three internal topics of its own"

func strangersError(group kmsg.DescribeGroupsResponseGroup) error {
	var names []string
	for _, member := range group.Members {
		name := member.ClientID + " at " + strings.TrimPrefix(member.ClientHost, "/")
		var java kmsg.ConnectMemberMetadata
		if group.ProtocolType == protocolType && java.ReadFrom(member.ProtocolMetadata) == nil && java.URL != "" {
			name += " (" + java.URL + ")"
		}
		names = append(names, name)
	}
	slices.Sort(names)
	kind := "Java workers"
	if group.ProtocolType != protocolType {
		kind = fmt.Sprintf("clients of type %q", group.ProtocolType)
	}
	return fmt.Errorf("%s are still in this group: %s; %s", kind, strings.Join(names, ", "), cure)
}
