package conn

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/service"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/spoorcdc/spoor/connect"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func configOf(settings string) (connect.Config, error) {
	raw := map[string]string{"database.hostname": "127.0.0.1"}
	for setting := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(setting, "=")
		raw[key] = value
	}
	cfg, problems := Settings.Parse(raw)
	if err := connect.Failure(problems); err != nil {
		return cfg, err
	}
	return cfg, connect.Failure(CheckLogin(cfg))
}

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoginsThatCannotWorkAreNamed(t *testing.T) {
	const entra = "driver.authentication=ActiveDirectory"
	for settings, want := range map[string]string{
		"":                               "'database.user' value is invalid: A value is required",
		"driver.integratedSecurity=true": "needs Windows",
		"driver.integratedSecurity=true driver.authenticationScheme=NTLM": "database.user",
		entra + "Default driver.integratedSecurity=true":                  "remove one",
		entra + "MSI driver.encrypt=false":                                "token to the network",
		entra + "ServicePrincipal database.user=id":                       "client's secret",
		entra + "ServicePrincipalCertificate database.user=id":            "driver.clientCertificate",
		entra + "Interactive":                                             "opens a browser",
	} {
		if _, err := configOf(settings); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}

var little = binary.LittleEndian

func wide(text string) (b []byte) {
	for _, r := range text {
		b = little.AppendUint16(b, uint16(r))
	}
	return b
}

// A wire is the server's end of a login, with no TLS.
type wire struct{ net.Conn }

func (w wire) read() (message []byte) {
	for head := make([]byte, 8); head[1]&1 == 0; {
		if _, err := io.ReadFull(w, head); err != nil {
			return nil
		}
		message = append(message, must(io.ReadAll(io.LimitReader(w, int64(binary.BigEndian.Uint16(head[2:]))-8)))...)
	}
	return message
}

func (w wire) write(message ...[]byte) {
	body := slices.Concat(message...)
	_, _ = w.Write(slices.Concat(binary.BigEndian.AppendUint16([]byte{4, 1}, uint16(len(body)+8)), []byte{0, 0, 1, 0}, body))
}

// logIn gives what serve has made of the LOGIN7 message and those after it.
func logIn(t *testing.T, settings string, serve func(w wire, login []byte) string) (string, error) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	seen := make(chan string, 1)
	go func() {
		defer close(seen)
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		defer socket.Close()
		w := wire{socket}
		w.read()
		w.write([]byte{1, 0, 11, 0, 1, 6, 0, 12, 0, 1, 0xff, 2, 1}) // no encryption, and federated logins
		if login := w.read(); login != nil {
			seen <- serve(w, login)
			w.write([]byte{0xad, 10, 0, 1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0, 0xfd}, make([]byte, 12)) // LOGINACK, DONE
		}
	}()
	cfg := must(configOf(settings))
	session, err := must(newConnector(msdsn.Config{
		Host: "127.0.0.1", Port: uint64(listener.Addr().(*net.TCPAddr).Port), Protocols: []string{"tcp"}, Encryption: msdsn.EncryptionDisabled,
		User: User.Get(cfg), Password: password.Get(cfg), PacketSize: packetSize, DisableRetry: true,
	}, cfg)).Connect(t.Context())
	if err != nil {
		return "", err
	}
	defer session.Close()
	return <-seen, nil
}

func sspiOf(login []byte) []byte {
	return login[little.Uint16(login[78:]):][:little.Uint16(login[80:])]
}

func TestNTLMNamesTheDomain(t *testing.T) {
	got, err := logIn(t, "driver.integratedSecurity=true driver.authenticationScheme=ntlm driver.domain=SHOP database.user=me", func(_ wire, login []byte) string {
		return string(sspiOf(login))
	})
	if err != nil || !strings.HasPrefix(got, "NTLMSSP\x00") || !strings.Contains(got, "SHOP") {
		t.Errorf("got %q, %v", got, err)
	}
}

// ticketCache is as kinit and kvno leave it, so that no KDC is asked.
func ticketCache(keys *keytab.Keytab, services ...string) []byte {
	number := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	counted := func(b []byte) []byte { return append(number(len(b)), b...) }
	principal := func(name string) []byte {
		parts := strings.Split(name, "/")
		b := slices.Concat(number(1), number(len(parts)), counted([]byte("SHOP")))
		for _, part := range parts {
			b = append(b, counted([]byte(part))...)
		}
		return b
	}
	name := func(text string) types.PrincipalName { return types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, text) }
	cache, from, until := append([]byte{5, 3}, principal("me")...), time.Now().UTC().Add(-time.Minute), time.Now().UTC().Add(time.Hour)
	for _, s := range services {
		const cipher = etypeID.AES256_CTS_HMAC_SHA1_96
		must(0, keys.AddEntry(s, "SHOP", "key of "+s, from, 1, cipher))
		ticket, key, err := messages.NewTicket(name("me"), "SHOP", name(s), "SHOP", types.NewKrbFlags(), keys, cipher, 1, from, from, until, until)
		must(0, err)
		start, end := number(int(from.Unix())), number(int(until.Unix()))
		cache = slices.Concat(cache, principal("me"), principal(s), []byte{0, byte(cipher), 0, byte(cipher)}, counted(key.KeyValue), start, start, end, end,
			make([]byte, 1+4+4+4), counted(must(ticket.Marshal())), counted(nil))
	}
	return cache
}

func TestKerberosShowsATicketForTheServer(t *testing.T) {
	keys := keytab.New()
	cache := writeFile(t, ticketCache(keys, "krbtgt/SHOP", "MSSQLSvc/db"))
	t.Setenv("KRB5_CONFIG", writeFile(t, []byte("[libdefaults]\n default_realm = SHOP\n dns_lookup_kdc = false\n")))
	entries := "-Djava.security.auth.login.config=" + writeFile(t, fmt.Appendf(nil, "Mine { Krb5LoginModule required useTicketCache=true ticketCache=%q; };", cache))
	const accepted = "me to MSSQLSvc/db"
	for _, c := range []struct {
		settings, cache, flags string
		answer                 asn1.Enumerated
		want                   string
	}{
		{cache: "FILE:" + cache, want: accepted},
		{cache: cache, answer: asn1.Enumerated(spnego.NegStateReject), want: "does not take the Kerberos ticket"},
		{cache: writeFile(t, []byte{5, 3, 1}), want: "that kinit has written"},
		{flags: entries, settings: "driver.jaasConfigurationName=Mine", want: accepted},
		{flags: entries, want: "needs an entry SQLJDBCDriver"},
		{settings: "database.user=me database.password=s3cret driver.realm=OTHER", want: "no KDCs defined in configuration for realm OTHER"},
	} {
		t.Setenv("KRB5CCNAME", c.cache)
		t.Setenv("KAFKA_OPTS", c.flags)
		got, err := logIn(t, "driver.integratedSecurity=true driver.authenticationScheme=JavaKerberos driver.serverSpn=MSSQLSvc/db@SHOP "+c.settings, func(w wire, login []byte) string {
			var token spnego.SPNEGOToken
			var request spnego.KRB5Token
			if token.Unmarshal(sspiOf(login)) != nil || request.Unmarshal(token.NegTokenInit.MechTokenBytes) != nil {
				return "no SPNEGO"
			}
			ok, user, err := service.VerifyAPREQ(&request.APReq, service.NewSettings(keys))
			if !ok {
				return fmt.Sprint(err)
			}
			answer := must((&spnego.NegTokenResp{NegState: c.answer}).Marshal())
			w.write(little.AppendUint16([]byte{0xed}, uint16(len(answer))), answer) // SSPI
			return user.UserName() + " to " + request.APReq.Ticket.SName.PrincipalNameString()
		})
		if text := fmt.Sprint(err); got != c.want && !strings.Contains(text, c.want) || strings.Contains(text, "s3cret") {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

// serveEntra gives tokens that tell how they were asked for.
func serveEntra(certificate *x509.Certificate) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		assertion := req.PostFormValue("client_assertion")
		if parts := strings.Split(assertion, "."); len(parts) == 3 {
			part := func(i int) []byte { return must(base64.RawURLEncoding.DecodeString(parts[i])) }
			var jwt struct{ X5t, Aud, Sub string }
			thumbprint := sha1.Sum(certificate.Raw)
			if cmp.Or(json.Unmarshal(part(0), &jwt), json.Unmarshal(part(1), &jwt), certificate.CheckSignature(x509.SHA256WithRSA, []byte(parts[0]+"."+parts[1]), part(2))) == nil &&
				jwt.X5t == base64.RawURLEncoding.EncodeToString(thumbprint[:]) && jwt.Aud == "http://"+req.Host+req.URL.Path {
				assertion = "signed-by-" + jwt.Sub
			}
		}
		proof := req.PostFormValue("client_secret") + assertion + req.Header.Get("Metadata") + req.Header.Get("X-Identity-Header")
		if req.FormValue("client_id") == "stranger" {
			http.Error(w, `{"error":"invalid_client","error_description":"`+proof+`"}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"access_token":"%s %s %s %s","expires_in":"3600"}`, req.URL.Path, req.FormValue("client_id"), proof, req.FormValue("scope")+req.FormValue("resource"))
	}
}

func TestEntrasTokenReachesTheServer(t *testing.T) {
	key, template := must(rsa.GenerateKey(rand.Reader, 1024)), &x509.Certificate{}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	keyText := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})
	both := writeFile(t, slices.Concat(certificate, keyText))
	entra := httptest.NewServer(serveEntra(must(x509.ParseCertificate(der))))
	defer entra.Close()
	t.Setenv("AZURE_AUTHORITY_HOST", entra.URL+"/")
	t.Setenv("AZURE_POD_IDENTITY_AUTHORITY_HOST", entra.URL)

	const sql, scope = "https://database.windows.net", " https://database.windows.net/.default"
	const named, own, machine = "/named/oauth2/v2.0/token ", "/own/oauth2/v2.0/token ", "/metadata/identity/oauth2/token "
	const withSecret, withCertificate = "ServicePrincipal database.password=s3cret database.user=", "ServicePrincipalCertificate database.user=id driver.clientCertificate="
	type env = map[string]string
	for _, c := range []struct {
		settings, resource, want string
		env                      env
	}{
		{settings: withSecret + "id", want: named + "id s3cret" + scope},
		{settings: withSecret + "stranger", want: `401 "invalid_client"`},
		{settings: withCertificate + both, want: named + "id signed-by-id" + scope},
		{settings: withCertificate + writeFile(t, certificate) + " driver.clientKey=" + writeFile(t, keyText), want: named + "id signed-by-id" + scope},
		{settings: "ManagedIdentity database.user=id", want: machine + "id true " + sql},
		{settings: "MSI driver.msiClientId=id", env: env{"IDENTITY_ENDPOINT": entra.URL + "/app", "IDENTITY_HEADER": "header"}, want: "/app id header " + sql},
		{settings: "Default", want: machine + "found true " + sql},
		{settings: "Default", env: env{"AZURE_CLIENT_SECRET": "s3cret"}, want: own + "found s3cret" + scope},
		{settings: "Default", env: env{"AZURE_CLIENT_CERTIFICATE_PATH": both}, want: own + "found signed-by-found" + scope},
		{settings: "Default", env: env{"AZURE_FEDERATED_TOKEN_FILE": writeFile(t, []byte("federated\n"))}, want: own + "found federated" + scope},
		{settings: "Default", resource: entra.URL, want: "is not Azure SQL"},
	} {
		t.Setenv("AZURE_TENANT_ID", "own")
		t.Setenv("AZURE_CLIENT_ID", "found")
		for name := range strings.FieldsSeq("IDENTITY_ENDPOINT IDENTITY_HEADER AZURE_CLIENT_SECRET AZURE_CLIENT_CERTIFICATE_PATH AZURE_FEDERATED_TOKEN_FILE") {
			t.Setenv(name, c.env[name])
		}
		got, err := logIn(t, "driver.authentication=ActiveDirectory"+c.settings, func(w wire, _ []byte) string {
			authority, resource, number := wide(entra.URL+"/elsewhere/named"), wide(cmp.Or(c.resource, sql+"/")), func(n int) []byte { return little.AppendUint32(nil, uint32(n)) }
			const data = 4 + 2*9
			w.write([]byte{0xee}, number(data+len(authority)+len(resource)), number(2), // FEDAUTHINFO
				[]byte{1}, number(len(authority)), number(data), []byte{2}, number(len(resource)), number(data+len(authority)), authority, resource, []byte{0xfd}, make([]byte, 12))
			token := w.read()
			return string(bytes.ReplaceAll(token[min(8, len(token)):], []byte{0}, nil))
		})
		if text := fmt.Sprint(err); got != c.want && !strings.Contains(text, c.want) || strings.Contains(text, "s3cret") {
			t.Errorf("%s: got %q, %v; want %s", c.settings, got, err, c.want)
		}
	}
}
