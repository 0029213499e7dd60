// Package kerberos makes a Kerberos client of the options of Java's Krb5LoginModule.
//
// This package is not for users, and may change in any release.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/spoorcdc/spoor/connect/internal/jaas"
)

// A Login says who asks for tickets.
type Login struct {
	// Origin is where the user wrote the options, for errors.
	Origin  string
	Options map[string]string
	// Password, if there is one, is that of the option principal, and counts before any file.
	Password string
}

// Entry returns the login of that name in the JAAS file. Without a file it is the
// ticket cache, as in Microsoft's JDBC driver.
func Entry(name string) (Login, error) {
	module, err := jaas.Entry(name)
	if errors.Is(err, jaas.ErrNoFile) {
		module.Options, err = map[string]string{"useTicketCache": "true"}, nil
	}
	return Login{Origin: "the JAAS entry " + name, Options: module.Options}, err
}

func (l Login) is(option string) bool { return strings.EqualFold(l.Options[option], "true") }

// Client reads the login's files anew, and asks no KDC. The caller destroys it.
func (l Login) Client() (c *client.Client, err error) {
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
	user, realm, _ := strings.Cut(l.Options["principal"], "@")
	realm = cmp.Or(realm, conf.LibDefaults.DefaultRealm)
	switch {
	case l.Password != "":
		return client.NewWithPassword(user, realm, l.Password, conf, noFAST), nil
	case l.is("useKeyTab"):
		if user == "" {
			return nil, fmt.Errorf("%s needs a principal with useKeyTab", l.Origin)
		}
		file := strings.TrimPrefix(cmp.Or(l.Options["keyTab"], conf.LibDefaults.DefaultKeytabName), "FILE:")
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read the keyTab of %s: %w", l.Origin, err)
		}
		keys := keytab.New()
		if keys.Unmarshal(data) != nil { // its error quotes the keys
			return nil, fmt.Errorf("%s, the keyTab of %s, is not a keytab", file, l.Origin)
		}
		return client.NewWithKeytab(user, realm, keys, conf, noFAST), nil
	case l.is("useTicketCache"):
		file := cmp.Or(l.Options["ticketCache"], os.Getenv("KRB5CCNAME"), fmt.Sprint("/tmp/krb5cc_", os.Getuid()))
		cache, err := credentials.LoadCCache(strings.TrimPrefix(file, "FILE:"))
		if err == nil {
			c, err = client.NewFromCCache(cache, conf, noFAST)
		}
		if err != nil {
			return nil, fmt.Errorf("read the Kerberos ticket cache, which must be a file that kinit has written: %w", err)
		}
		return c, nil
	}
	return nil, fmt.Errorf("%s needs useKeyTab=true or useTicketCache=true", l.Origin)
}
