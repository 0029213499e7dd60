package capture

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// posting starts an endpoint, and an emitter whose poster logs to the result.
func posting(t *testing.T, serve http.HandlerFunc, settings ...string) (*Emitter, *strings.Builder) {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	m := newModelTask(t, false, append([]string{
		"notification.enabled.channels=http", "notification.http.url=" + server.URL + "/s3cret", "notification.http.allow.private.networks=true",
	}, settings...)...)
	log := new(strings.Builder)
	m.log = slog.New(slog.NewTextHandler(log, nil))
	return m.Emitter, log
}

func TestNotificationsArePostedInOrderAndTriedAgain(t *testing.T) {
	got := make(chan string, 100)
	e, log := posting(t, func(w http.ResponseWriter, req *http.Request) {
		var n map[string]any
		err := json.NewDecoder(req.Body).Decode(&n)
		if n["timestamp"] = n["timestamp"] != nil; n["type"] != "STARTED" {
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
			got <- fmt.Sprint(n["type"])
			return
		}
		got <- fmt.Sprintln(req.Method, req.Header.Get("Content-Type"), n, err)
	}, "notification.http.retries=1")
	for _, kind := range []string{"STARTED", "IN_PROGRESS", "COMPLETED"} {
		e.Notify(Notification{ID: "1", Aggregate: InitialSnapshot, Type: kind, Data: []string{"k", "v"}})
	}
	e.notifier.poster.stop(time.Hour)
	close(got)
	var all string
	for one := range got {
		all += one + " "
	}
	const want = "POST application/json map[additionalData:map[connector_name:p k:v] aggregateType:Initial Snapshot id:1 timestamp:true type:STARTED] <nil>\n" +
		" IN_PROGRESS IN_PROGRESS COMPLETED COMPLETED COMPLETED COMPLETED "
	if all != want || strings.Count(log.String(), "it answers 307") != 2 || len(e.Batch().Records) > 0 {
		t.Errorf("got %s, and the log %s", all, log)
	}
}

func TestASilentEndpointHoldsNothingUp(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	e, log := posting(t, func(http.ResponseWriter, *http.Request) { <-release }, "notification.http.timeout.ms=3600000")
	for range mostPosts + 2 {
		e.Notify(Notification{Type: "IN_PROGRESS"})
	}
	e.notifier.poster.stop(0)
	if text := log.String(); strings.Count(text, "Dropped") != mostPosts+2 || !strings.Contains(text, "too far behind") || strings.Contains(text, "s3cret") {
		t.Errorf("the log is %.1000s", text)
	}
}

func TestOnlyPublicAddressesAreNotifiedByDefault(t *testing.T) {
	var asked atomic.Bool
	e, log := posting(t, func(http.ResponseWriter, *http.Request) { asked.Store(true) }, "notification.http.allow.private.networks=false")
	e.Notify(Notification{Type: "STARTED"})
	if e.notifier.poster.stop(time.Hour); asked.Load() || !strings.Contains(log.String(), "allow.private.networks=true") {
		t.Errorf("the log is %s", log)
	}
	if problems := CheckNotifications(e.rules.cfg); len(problems) != 1 || problems[0].Key != postURL.Name() || strings.Contains(problems[0].Message, "s3cret") {
		t.Errorf("got %v", problems)
	}
	// Nothing is sent to these.
	for want, all := range map[bool]string{true: "192.0.2.1 2001:db8::1", false: "0.0.0.0 10.0.0.1 100.64.0.1 169.254.0.1 224.0.0.1 ::1 ::ffff:127.0.0.1 fd00::1 fe80::1%lo"} {
		for text := range strings.FieldsSeq(all) {
			if isPublic(netip.MustParseAddr(text)) != want {
				t.Errorf("%s: want %v", text, want)
			}
		}
	}
}
