package balance

import "time"

// A Lease is a member's certainty that the coordinator still counts it in.
type Lease struct {
	SessionTimeout, HeartbeatInterval time.Duration

	renewed time.Time
}

// Renew takes the time at which a request was sent that the coordinator has
// accepted. When the answer came says nothing: the member may have been frozen.
func (l *Lease) Renew(sent time.Time) {
	if sent.After(l.renewed) {
		l.renewed = sent
	}
}

func (l *Lease) margin() time.Duration {
	return min(l.HeartbeatInterval, (l.SessionTimeout-l.HeartbeatInterval)/2)
}

// StopAt is when tasks are told to stop.
func (l *Lease) StopAt() time.Time { return l.renewed.Add(l.SessionTimeout - l.margin()) }

// CutAt is when their connections are cut, whatever they have left to write. The
// coordinator can end the session no sooner than half the margin after it.
func (l *Lease) CutAt() time.Time { return l.StopAt().Add(l.margin() / 2) }
