package membership

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestWhoLeads(t *testing.T) {
	for name, c := range map[string]struct {
		a, b, want string
	}{
		"the assignor, in a new group":      {`{"version":1,"url":"a"}`, `{"version":1,"url":"b"}`, "b"},
		"the one that leads already":        {`{"version":1,"url":"a","led":3}`, `{"version":1,"url":"b"}`, "a"},
		"the later of two that think so":    {`{"version":1,"url":"a","led":4}`, `{"version":1,"url":"b","led":3}`, "a"},
		"a newer worker that leads already": {`{"version":2,"url":"a","led":3,"more":[]}`, `{"version":1,"url":"b"}`, "a"},
		"never one that cannot be read":     {`{"led":"soon"`, `{"version":1,"url":"b"}`, "b"},
	} {
		all := assign("b", []kmsg.JoinGroupResponseMember{
			{MemberID: "a", ProtocolMetadata: []byte(c.a)}, {MemberID: "b", ProtocolMetadata: []byte(c.b)},
		})
		if len(all) != 2 {
			t.Fatalf("%s: %d assignments", name, len(all))
		}
		for _, one := range all {
			if got, err := decodeAssignment(one.MemberAssignment); err != nil || got != (assignment{1, c.want, c.want}) {
				t.Errorf("%s: %s got %+v, %v", name, one.MemberID, got, err)
			}
		}
	}
}

func TestAssignmentsOfOtherVersionsAreRefused(t *testing.T) {
	for _, data := range []string{``, `{}`, `{"version":2,"leader":"a"}`} {
		if _, err := decodeAssignment([]byte(data)); !errors.Is(err, errUnreadable) {
			t.Errorf("%q gave %v", data, err)
		}
	}
}
