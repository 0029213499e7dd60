package conn

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/microsoft/go-mssqldb/integratedauth"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kerberos"
)

// The driver's own authenticator would link a second Kerberos library, and reads no JAAS file.
func init() {
	_ = integratedauth.SetIntegratedAuthenticationProvider(javaKerberos, integratedauth.ProviderFunc(newTicketBearer)) // it has a name, and is not nil
}

// useKerberos has the driver call [newTicketBearer] with config, once it knows the server's port.
func useKerberos(config *msdsn.Config, cfg connect.Config) {
	config.Parameters = map[string]string{"authenticator": javaKerberos, jaasEntry.Name(): jaasEntry.Get(cfg)}
	if !strings.Contains(config.User, "@") {
		config.User += "@" + realm.Get(cfg)
	}
	config.ServerSPN, _, _ = strings.Cut(serverSPN.Get(cfg), "@") // the KDC refers a client to the server's realm
}

// A ticketBearer shows the server a ticket, in SPNEGO.
type ticketBearer struct {
	login  kerberos.Login
	server string
}

func newTicketBearer(config msdsn.Config) (integratedauth.IntegratedAuthenticator, error) {
	if config.Password != "" {
		return ticketBearer{kerberos.Login{Options: map[string]string{"principal": config.User}, Password: config.Password}, config.ServerSPN}, nil
	}
	login, err := kerberos.Entry(config.Parameters[jaasEntry.Name()])
	return ticketBearer{login, config.ServerSPN}, err
}

func (b ticketBearer) InitialBytes() ([]byte, error) {
	c, err := b.login.Client()
	if err != nil {
		return nil, err
	}
	defer c.Destroy()
	token, err := spnego.SPNEGOClient(c, b.server).InitSecContext()
	if err != nil {
		return nil, fmt.Errorf("get a Kerberos ticket for %s; check the login, %s and the KDC: %w", b.server, serverSPN.Name(), err)
	}
	return token.Marshal()
}

// NextBytes has nothing to add, since the ticket asks for no proof in return.
func (ticketBearer) NextBytes(reply []byte) ([]byte, error) {
	var token spnego.SPNEGOToken
	if token.Unmarshal(reply) != nil || !token.Resp || token.NegTokenResp.State() == spnego.NegStateReject {
		return nil, errors.New("the server does not take the Kerberos ticket; check that " + serverSPN.Name() + " is registered for its account")
	}
	return nil, nil
}

func (ticketBearer) Free() {}
