package login

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	saslkerberos "github.com/twmb/franz-go/pkg/sasl/kerberos"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kerberos"
)

// gssapi reads its files and asks the KDC for each connection. Those are few,
// and nothing is left to renew or to stop.
type gssapi struct {
	login   kerberos.Login
	service string
}

func newKerberos(cfg connect.Config, o options) (sasl.Mechanism, error) {
	g := gssapi{kerberos.Login{Origin: jaasConfig.Name(), Options: o}, cmp.Or(o["serviceName"], serviceName.Get(cfg))}
	if g.service == "" {
		return nil, fmt.Errorf("set %s to the first part of the brokers' principal, such as kafka", serviceName.Name())
	}
	_, err := g.login.Client()
	return g, err
}

func (gssapi) Name() string { return "GSSAPI" }

func (g gssapi) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	c, err := g.login.Client()
	if err != nil {
		return nil, nil, err
	}
	defer c.Destroy()
	session, first, err := saslkerberos.Auth{Client: c, Service: g.service}.AsMechanism().Authenticate(ctx, strings.ToLower(host))
	if err != nil {
		return nil, nil, fmt.Errorf("get a Kerberos ticket for service %s on %s; check the principal, its keytab or ticket cache, and the KDC: %w", g.service, host, err)
	}
	return session, first, nil
}
