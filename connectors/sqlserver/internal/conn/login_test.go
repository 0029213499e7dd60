package conn

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/binary"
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
	t.Setenv("KRB5_CONFIG", writeFile(t, []byte("[libdefaults]\n default_realm = SHOP\n")))
	t.Setenv("KRB5CCNAME", "FILE:"+writeFile(t, ticketCache(keys, "krbtgt/SHOP", "MSSQLSvc/db")))
	got, err := logIn(t, "driver.integratedSecurity=true driver.authenticationScheme=JavaKerberos driver.serverSpn=MSSQLSvc/db@SHOP", func(_ wire, login []byte) string {
		var token spnego.SPNEGOToken
		var request spnego.KRB5Token
		if token.Unmarshal(sspiOf(login)) != nil || request.Unmarshal(token.NegTokenInit.MechTokenBytes) != nil {
			return "no SPNEGO"
		}
		ok, user, err := service.VerifyAPREQ(&request.APReq, service.NewSettings(keys))
		if !ok {
			return fmt.Sprint(err)
		}
		return user.UserName() + " to " + request.APReq.Ticket.SName.PrincipalNameString()
	})
	if got != "me to MSSQLSvc/db" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// fakeEntra answers in the process, so that no request of the SDK's reaches a network.
// Its tokens tell how they were asked for.
type fakeEntra struct{}

func (fakeEntra) Do(req *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	switch base := "https://" + req.URL.Host + "/tenant"; {
	case strings.HasSuffix(req.URL.Path, "/discovery/instance"):
		w.WriteHeader(http.StatusBadRequest)
	case strings.HasSuffix(req.URL.Path, "/openid-configuration"):
		fmt.Fprintf(w, `{"token_endpoint":"%s/token","authorization_endpoint":"%[1]s/authorize","issuer":"%[1]s/v2.0"}`, base)
	default:
		_ = req.ParseForm()
		proof := fmt.Sprint(req.Form.Get("client_secret"), strings.Count(req.Form.Get("client_assertion"), "."))
		scope, _, _ := strings.Cut(req.Form.Get("scope")+req.Form.Get("resource"), " ")
		fmt.Fprintf(w, `{"access_token":"%s %s %s %s","token_type":"Bearer","expires_in":3600}`, req.URL.Path, req.Form.Get("client_id"), proof, scope)
	}
	resp := w.Result()
	resp.Request = req
	return resp, nil
}

func TestEntrasTokenReachesTheServer(t *testing.T) {
	entraTransport = fakeEntra{}
	defer func() { entraTransport = nil }()
	t.Setenv("IDENTITY_ENDPOINT", "http://127.0.0.1:1/identity")
	t.Setenv("IDENTITY_HEADER", "header")
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "ManagedIdentityCredential")
	t.Setenv("AZURE_CLIENT_ID", "found")
	key, template := must(rsa.GenerateKey(rand.Reader, 1024)), &x509.Certificate{}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	keyText := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})

	const sql, tenant = "https://database.windows.net", "https://login.microsoftonline.com/tenant"
	const withSecret, withCertificate = "ServicePrincipal database.user=id database.password=s3cret", "ServicePrincipalCertificate database.user=id driver.clientCertificate="
	for _, c := range []struct{ settings, resource, authority, want string }{
		{withSecret, sql + "/", tenant, "/tenant/token id s3cret0 " + sql + "/.default"},
		{withCertificate + writeFile(t, slices.Concat(certificate, keyText)), sql, tenant, "/tenant/token id 2 " + sql + "/.default"},
		{withCertificate + writeFile(t, certificate) + " driver.clientKey=" + writeFile(t, keyText), sql, tenant, "/tenant/token id 2 " + sql + "/.default"},
		{"ManagedIdentity database.user=id", sql, tenant, "/identity id 0 " + sql},
		{"Default", sql, tenant, "/identity found 0 " + sql},
		{"Default", "https://vault.invalid", tenant, "is not Azure SQL"},
		{withSecret, sql, "https://127.0.0.1:1/tenant", "get a token for"},
		{withSecret, sql, "https://127.0.0.1:1/adfs", "no tenant of Entra"},
	} {
		got, err := logIn(t, "driver.authentication=ActiveDirectory"+c.settings, func(w wire, _ []byte) string {
			authority, resource, number := wide(c.authority), wide(c.resource), func(n int) []byte { return little.AppendUint32(nil, uint32(n)) }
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
