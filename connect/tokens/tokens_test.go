package tokens

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAskFollowsNoRedirectAndLeavesTheClientAsItIs(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/old", http.RedirectHandler("/new", http.StatusTemporaryRedirect))
	mux.HandleFunc("/new", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"access_token":"t"}`)) })
	server := httptest.NewServer(mux)
	defer server.Close()

	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/old", nil)
	if err != nil {
		t.Fatal(err)
	}
	client := server.Client()
	if token, _, err := Ask(client, req); err == nil || !strings.Contains(err.Error(), "answers 307") {
		t.Errorf("got %q, %v; want the redirect refused", token, err)
	}
	if client.CheckRedirect != nil {
		t.Error("the caller's client was changed")
	}
}
