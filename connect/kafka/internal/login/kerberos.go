package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/kerberos"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/jaas"
)

// gssapi reads its files and asks the KDC for each connection. Those are few,
// and nothing is left to renew or to stop.
type gssapi struct {
	options
	service string
}

func newKerberos(cfg connect.Config, o options) (sasl.Mechanism, error) {
	g := gssapi{o, cmp.Or(o["serviceName"], serviceName.Get(cfg))}
	if g.service == "" {
		return nil, fmt.Errorf("set %s to the first part of the brokers' principal, such as kafka", serviceName.Name())
	}
	_, err := g.client()
	return g, err
}

func (gssapi) Name() string { return "GSSAPI" }

func (g gssapi) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	c, err := g.client()
	if err != nil {
		return nil, nil, err
	}
	defer c.Destroy()
	session, first, err := kerberos.Auth{Client: c, Service: g.service}.AsMechanism().Authenticate(ctx, strings.ToLower(host))
	if err != nil {
		return nil, nil, fmt.Errorf("get a Kerberos ticket for service %s on %s; check the principal, its keytab or ticket cache, and the KDC: %w", g.service, host, err)
	}
	return session, first, nil
}

func (g gssapi) client() (c *client.Client, err error) {
	defer func() {
		if recover() != nil { // the library trusts the lengths in these files
			err = errors.New("the Kerberos keytab or ticket cache is damaged")
		}
	}()
	file, _ := jaas.Property("java.security.krb5.conf")
	conf, err := config.Load(cmp.Or(file, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, partly := errors.AsType[config.UnsupportedDirective](err); err != nil && !partly {
		return nil, fmt.Errorf("read Kerberos' configuration, which -Djava.security.krb5.conf or KRB5_CONFIG may name: %w", err)
	}
	noFAST := client.DisablePAFXFAST(true) // as in Java; Active Directory lacks it
	switch {
	case g.is("useKeyTab"):
		user, realm, _ := strings.Cut(g.options["principal"], "@")
		file := strings.TrimPrefix(cmp.Or(g.options["keyTab"], conf.LibDefaults.DefaultKeytabName), "FILE:")
		if user == "" {
			return nil, fmt.Errorf("%s needs a principal with useKeyTab", jaasConfig.Name())
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read the keyTab of %s: %w", jaasConfig.Name(), err)
		}
		keys := keytab.New()
		if keys.Unmarshal(data) != nil { // its error quotes the keys
			return nil, fmt.Errorf("%s, the keyTab of %s, is not a keytab", file, jaasConfig.Name())
		}
		return client.NewWithKeytab(user, cmp.Or(realm, conf.LibDefaults.DefaultRealm), keys, conf, noFAST), nil
	case g.is("useTicketCache"):
		file := cmp.Or(g.options["ticketCache"], os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid()))
		cache, err := credentials.LoadCCache(strings.TrimPrefix(file, "FILE:"))
		if err == nil {
			c, err = client.NewFromCCache(cache, conf, noFAST)
		}
		if err != nil {
			return nil, fmt.Errorf("read the Kerberos ticket cache, which must be a file that kinit has written: %w", err)
		}
		return c, nil
	}
	return nil, fmt.Errorf("%s needs useKeyTab=true or useTicketCache=true", jaasConfig.Name())
}
