package login

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tokens"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// An endpoint gives as its token what it was sent. Texts have DIR for a directory of its own.
type endpoint struct {
	*testing.T
	*strings.Replacer
}

func newEndpoint(t *testing.T) endpoint {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_ = req.ParseForm()
		if id, secret, ok := req.BasicAuth(); ok {
			req.PostForm.Set("BASIC", id+":"+secret)
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": req.PostForm.Encode()})
	}))
	t.Cleanup(server.Close)
	e := endpoint{t, strings.NewReplacer("DIR", t.TempDir(), "URL", server.URL, "A.", assertionPrefix)}
	t.Setenv("KAFKA_OPTS", e.Replace("-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=URL,file:DIR/jwt -Dorg.apache.kafka.sasl.oauthbearer.allowed.files=DIR/jwt,DIR/key,DIR/template"))
	e.write("jwt", "filed\n")
	return e
}

func (e endpoint) write(name, text string) {
	if err := os.WriteFile(filepath.Join(e.Replace("DIR"), name), []byte(text), 0o600); err != nil {
		e.Fatal(err)
	}
}

// login returns the request that got the token which a broker would be sent.
func (e endpoint) login(handler, options, settings string) (url.Values, error) {
	raw := map[string]string{
		mechanism.Name(): "OAUTHBEARER", loginHandler.Name(): handler, tokenURL.Name(): e.Replace("URL"),
		jaasConfig.Name(): e.Replace(`OAuthBearerLoginModule required oauth.token.endpoint.uri="URL" ` + options + ";"),
	}
	for setting := range strings.FieldsSeq(e.Replace(settings)) {
		key, value, _ := strings.Cut(setting, "=")
		raw[key] = value
	}
	cfg, problems := Settings.Parse(raw)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	m, err := New(cfg)
	if err != nil {
		return nil, err
	}
	_, first, err := m.Authenticate(e.Context(), "broker")
	if err != nil {
		return nil, err
	}
	_, token, _ := strings.Cut(string(first), "auth=Bearer ")
	return url.ParseQuery(strings.TrimRight(token, "\x01"))
}

const asBearer = "sasl.oauthbearer.jwt.retriever.class=JwtBearerJwtRetriever "

func TestGrants(t *testing.T) {
	e := newEndpoint(t)
	const id, asserted = "oauth.client.id=me ", "client_assertion=filed&client_assertion_type=" + tokens.AssertionType + "&client_id=me&grant_type=client_credentials"
	for _, c := range []struct{ handler, options, settings, want string }{
		{kafkaHandler, "clientId=me clientSecret=s scope=a", "", "BASIC=me:s&grant_type=client_credentials&scope=a"},
		{kafkaHandler, "clientId=me clientSecret=s", "A.file=DIR/jwt", asserted},
		{kafkaHandler, "clientId=me scope=a", asBearer + "A.file=DIR/jwt", "assertion=filed&grant_type=" + bearerGrant + "&scope=a"},
		{strimziHandler, id + "oauth.client.secret=s oauth.audience=a", "", "BASIC=me:s&audience=a&grant_type=client_credentials"},
		{strimziHandler, id + "oauth.refresh.token=r", "", "client_id=me&grant_type=refresh_token&refresh_token=r"},
		{strimziHandler, id + `oauth.client.secret=s oauth.refresh.token=r oauth.refresh.token.location="DIR/jwt"`, "", "BASIC=me:s&client_id=me&grant_type=refresh_token&refresh_token=filed"},
		{strimziHandler, id + "oauth.password.grant.username=u oauth.password.grant.password=p", "", "BASIC=me:&grant_type=password&password=p&username=u"},
		{strimziHandler, id + `oauth.client.assertion.location="DIR/jwt"`, "", asserted},
		{strimziHandler, id + "oauth.client.assertion=a oauth.client.assertion.type=saml", "", "client_assertion=a&client_assertion_type=saml&client_id=me&grant_type=client_credentials"},
		{strimziHandler, `oauth.access.token.location="DIR/jwt"`, "", "filed="},
	} {
		if sent, err := e.login(c.handler, c.options, c.settings); err != nil || must(url.QueryUnescape(sent.Encode())) != c.want {
			t.Errorf("%s %s: got %v, %v; want %s", c.options, c.settings, sent, err, c.want)
		}
	}
}

func TestUnfitGrantsAreNamed(t *testing.T) {
	e := newEndpoint(t)
	e.write("key", "s3cret")
	e.write("template", "s3cret")
	for _, c := range []struct{ handler, options, settings, want string }{
		{kafkaHandler, "", asBearer, "an assertion needs"},
		{kafkaHandler, "", "A.file=DIR/other", "allowed.files"},
		{kafkaHandler, "", asBearer + "A.private.key.file=DIR/other", "allowed.files"},
		{kafkaHandler, "", asBearer + "A.private.key.file=DIR/key A.template.file=DIR/other", "allowed.files"},
		{kafkaHandler, "", asBearer + "A.private.key.file=DIR/key A.template.file=DIR/template", "must look like"},
		{kafkaHandler, "", asBearer + "A.private.key.file=DIR/key", "the key is damaged"},
		{strimziHandler, "oauth.refresh.token=s3cret", "", "needs oauth.client.id"},
		{strimziHandler, "oauth.client.id=me", "", "needs oauth.client.secret"},
		{strimziHandler, "oauth.client.id=me oauth.password.grant.username=u", "", "password.grant.password"},
		{strimziHandler, `oauth.client.id=me oauth.refresh.token.location="DIR/other"`, "", "allowed.urls"},
	} {
		if _, err := e.login(c.handler, c.options, c.settings); !strings.Contains(fmt.Sprint(err), c.want) || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%s %s: got %v, want %s", c.options, c.settings, err, c.want)
		}
	}
}

func TestAnAssertionIsSigned(t *testing.T) {
	e := newEndpoint(t)
	e.write("template", `{"header": {"kid": "k", "alg": "none"}, "payload": {"sub": "templated", "n": 9007199254740993, "exp": 1}}`)
	rsaKey, ecKey := must(rsa.GenerateKey(rand.Reader, 1024)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	const settings = "A.private.key.file=DIR/key A.private.key.passphrase=open A.template.file=DIR/template A.claim.iss=i A.claim.sub=s A.claim.aud=a A.claim.jti.include=true A.algorithm="
	for name, c := range map[string]struct {
		key      any
		other    string
		verifies func(digest, signature []byte) bool
	}{
		"RS256": {rsaKey, "ES256", func(d, s []byte) bool { return rsa.VerifyPKCS1v15(&rsaKey.PublicKey, crypto.SHA256, d, s) == nil }},
		"ES256": {ecKey, "RS256", func(d, s []byte) bool {
			return len(s) == 64 && ecdsa.Verify(&ecKey.PublicKey, d, new(big.Int).SetBytes(s[:32]), new(big.Int).SetBytes(s[32:]))
		}},
	} {
		e.write("key", string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(c.key, []byte("open"), nil))})))
		parts := strings.Split(must(e.login(kafkaHandler, "", settings+name)).Get("client_assertion"), ".")
		part := func(i int) []byte { return must(base64.RawURLEncoding.DecodeString(parts[i])) }
		if digest := sha256.Sum256([]byte(parts[0] + "." + parts[1])); !c.verifies(digest[:], part(2)) {
			t.Errorf("%s: the signature is wrong", name)
		}
		if got := string(part(0)); got != `{"alg":"`+name+`","kid":"k","typ":"JWT"}` {
			t.Errorf("the header is %s", got)
		}
		var claims struct {
			Iss, Sub, Aud, Jti string
			N, Iat, Exp, Nbf   int64
		}
		err := json.Unmarshal(part(1), &claims)
		if got := fmt.Sprintln(claims.Iss, claims.Sub, claims.Aud, len(claims.Jti), claims.N, claims.Exp-claims.Iat, claims.Iat-claims.Nbf, err); got != "i templated a 36 9007199254740993 300 60 <nil>\n" {
			t.Errorf("the claims are %s", part(1))
		}
		if _, err := e.login(kafkaHandler, "", settings+c.other); !strings.Contains(fmt.Sprint(err), "does not fit") {
			t.Errorf("a key for %s under %s gives %v", name, c.other, err)
		}
	}
}
