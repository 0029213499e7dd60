package restclient

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func TestLoginsAndCertificates(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case user != "me" || password != "s/cret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/old/":
			http.Redirect(w, r, "/", http.StatusMovedPermanently)
		case r.URL.Path == "/ui/":
			fmt.Fprint(w, "<html>")
		case calls.Add(1) == 1:
			http.Error(w, `{"message":"Request cannot be completed because a rebalance is expected"}`, http.StatusInternalServerError)
		default:
			fmt.Fprint(w, `{"version":"4.4.0"}`)
		}
	}))
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequireAnyClientCert}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	if err := os.WriteFile(file, both, 0o600); err != nil {
		t.Fatal(err)
	}
	address := server.Listener.Addr().String()
	withLogin := "https://me:s%2Fcret@" + address
	for opts, want := range map[Options]string{
		{URL: withLogin + "/", CAFile: file, CertFile: file}:                            "<nil>",
		{URL: server.URL, User: "me", Password: "s/cret", CAFile: file, CertFile: file}: "<nil>",
		{URL: withLogin, Password: "s/crets", CAFile: file, CertFile: file}:             "401 the login is missing or wrong",
		{URL: withLogin + "/old", CAFile: file, CertFile: file}:                         "redirects",
		{URL: withLogin + "/ui", CAFile: file, CertFile: file}:                          "check the URL",
		{URL: withLogin, CertFile: file}:                                                "cacert",
		{URL: "https://me:s/cret@" + address}:                                           "%2F",
		{URL: address, CAFile: file}:                                                    "https://",
	} {
		client, err := New(opts)
		if err == nil {
			_, err = client.Root(t.Context())
		}
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "cret") {
			t.Errorf("%+v gave %s, want %q", opts, got, want)
		}
	}
}
