package login

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/keystore"
	"github.com/spoorcdc/spoor/connect/tokens"
)

const assertionPrefix = "sasl.oauthbearer.assertion."

var (
	assertionFile = Settings.String(assertionPrefix + "file").Doc("A file with a signed JWT to give the token endpoint. Without it, one is made of the settings below.")
	keyFile       = Settings.String(assertionPrefix + "private.key.file").Doc("The key that signs an assertion, in PEM.")
	keyPassphrase = Settings.Password(assertionPrefix + "private.key.passphrase").Doc("Its passphrase.")
	algorithm     = Settings.Enum(assertionPrefix+"algorithm", "RS256", "ES256").Default("RS256").Doc("How it signs.")
	issuer        = Settings.String(assertionPrefix + "claim.iss").Doc("The assertion's issuer. With it, an assertion stands in for the client's secret.")
	subject       = Settings.String(assertionPrefix + "claim.sub").Doc("Its subject.")
	audience      = Settings.String(assertionPrefix + "claim.aud").Doc("Its audience.")
	validAfter    = Settings.Int(assertionPrefix+"claim.exp.seconds", connect.Int, 0, 86400).Default("300").Doc("For how long it is valid after its making.")
	validBefore   = Settings.Int(assertionPrefix+"claim.nbf.seconds", connect.Int, 0, 3600).Default("60").Doc("And for how long before.")
	withID        = Settings.Bool(assertionPrefix + "claim.jti.include").Default("false").Doc("Whether it has a random id.")
	templateFile  = Settings.String(assertionPrefix + "template.file").Doc("A file of JSON whose objects `header` and `payload` add to it, and override those three claims.")
)

// newAssertion gives JWTs for the token endpoint. Their files are read for each, as they may be rotated.
func newAssertion(cfg connect.Config) (tokens.Source, error) {
	files, source := []*connect.Setting[string]{assertionFile}, tokens.InFile(assertionFile.Get(cfg))
	if assertionFile.Get(cfg) == "" {
		if keyFile.Get(cfg) == "" {
			return nil, fmt.Errorf("an assertion needs %s or %s", assertionFile.Name(), keyFile.Name())
		}
		files = []*connect.Setting[string]{keyFile, templateFile}
		source = func(context.Context) (string, error) { return makeAssertion(cfg, time.Now()) }
	}
	for _, file := range files {
		if file.Get(cfg) == "" {
			continue
		}
		path, err := filepath.Abs(file.Get(cfg))
		if err == nil {
			err = tokens.CheckFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	_, err := source(context.Background())
	return source, err
}

type jwt struct{ Header, Payload map[string]any }

func makeAssertion(cfg connect.Config, now time.Time) (string, error) {
	template, err := readTemplate(templateFile.Get(cfg))
	if err != nil {
		return "", fmt.Errorf("read %s: %w", templateFile.Name(), err)
	}
	header, claims := map[string]any{}, map[string]any{}
	for name, setting := range map[string]*connect.Setting[string]{"iss": issuer, "sub": subject, "aud": audience} {
		if value := setting.Get(cfg); value != "" {
			claims[name] = value
		}
	}
	maps.Copy(header, template.Header)
	maps.Copy(claims, template.Payload)
	claims["iat"], claims["exp"], claims["nbf"] = now.Unix(), now.Unix()+validAfter.Get(cfg), now.Unix()-validBefore.Get(cfg)
	if withID.Get(cfg) {
		claims["jti"] = uuid.NewString()
	}
	key, err := keystore.ReadKey(keyFile.Get(cfg), keyPassphrase.Get(cfg))
	if err != nil {
		return "", fmt.Errorf("read %s: %w; check it and %s", keyFile.Name(), err, keyPassphrase.Name())
	}
	assertion, err := tokens.Sign(algorithm.Get(cfg), key, header, claims)
	if err != nil {
		return "", fmt.Errorf("%s: %w", algorithm.Name(), err)
	}
	return assertion, nil
}

func readTemplate(path string) (template jwt, _ error) {
	if path == "" {
		return template, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return template, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&template) != nil { // its error quotes the file
		return template, fmt.Errorf(`%s must look like {"header": {...}, "payload": {...}}`, path)
	}
	return template, nil
}
