package console

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// findBrowser mirrors find_chromium in .ci/install.
func findBrowser(t *testing.T) string {
	first := os.Getenv("SPOOR_TEST_CHROMIUM")
	if first == "" {
		first = "chromium"
	}
	for _, name := range []string{first, "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("no Chromium was found: run make servers, or name it in SPOOR_TEST_CHROMIUM")
	return ""
}

// startBrowser returns a tab. The test fails if its page throws, breaks the content
// security policy, misses a file, or runs an alert that was planted in a name.
func startBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU,
		chromedp.StartTimeout(testbed.Patience), chromedp.WSURLReadTimeout(testbed.Patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // it has none for root
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator)

	var mu sync.Mutex
	var complaints []string
	t.Cleanup(func() {
		closeTab()
		stopAllocator()
		mu.Lock()
		defer mu.Unlock()
		for _, complaint := range complaints {
			t.Errorf("the browser says: %s", complaint)
		}
	})
	err := chromedp.Listen(tab, func(event any) {
		if complaint := complaintIn(event); complaint != "" {
			mu.Lock()
			defer mu.Unlock()
			complaints = append(complaints, complaint)
		}
	})
	if err != nil {
		t.Fatalf("start the browser: %v", err)
	}
	return tab
}

func complaintIn(event any) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		if thrown := e.ExceptionDetails.Exception; thrown != nil {
			return thrown.Description
		}
		return e.ExceptionDetails.Text
	case *runtime.EventConsoleAPICalled:
		return "console." + string(e.Type) + " was called"
	case *page.EventJavascriptDialogOpening:
		return "a script has opened a dialog: " + e.Message
	case *log.EventEntryAdded:
		// The browser logs each refusal of the API, which is the page's to handle.
		isRefusal := e.Entry.Source == "network" && !strings.Contains(e.Entry.URL, "/ui/")
		if !isRefusal && (e.Entry.Level == "error" || e.Entry.Level == "warning") {
			return e.Entry.Text + " " + e.Entry.URL
		}
	}
	return ""
}
