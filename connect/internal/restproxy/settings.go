package restproxy

import (
	"errors"
	"net/url"

	"github.com/spoorcdc/spoor/connect"
)

const prefix = "rest.proxy."

// Settings are the connector's settings for a proxy.
var Settings = new(connect.Settings)

var (
	group = Settings.Group("REST Proxy")

	// URL turns the proxy on.
	URL = group.String(prefix + "url").Check(checkURL).
		Doc("Sends the connector's records through the Confluent REST Proxy at this URL, which ends before `/v3`. Delivery is at least once; offsets and the trail still go to the brokers.")
	timeout = group.Millis(prefix+"request.timeout.ms", connect.Int, 1).Default("130000").
		Doc("How long a request may take. Keep it above the `delivery.timeout.ms` of the proxy's producer.")
	resendDelay = group.Millis(prefix+"resend.delay.ms", connect.Int, 0).Default("5000").
			Doc("How long to wait after a record went without a report, so that the proxy does not write it behind its key's later records.")
	tlsKeys = group.Password(prefix + "ssl.<setting>").Doc("One of the `ssl.*` settings of a Kafka client, for the proxy and its token endpoint.")

	userInfo     = group.Password(prefix + "basic.auth.user.info").Doc("`USER:PASSWORD`, for basic authentication.")
	token        = group.Password(prefix + "bearer.auth.token").Doc("A fixed bearer token.")
	tokenURL     = group.String(prefix + "bearer.auth.issuer.endpoint.url").Check(checkURL).Doc("Where to get bearer tokens by OAuth's client credentials grant.")
	clientID     = group.String(prefix + "bearer.auth.client.id").Doc("The client's id there.")
	clientSecret = group.Password(prefix + "bearer.auth.client.secret").Doc("Its secret.")
	scope        = group.String(prefix + "bearer.auth.scope").Doc("The scope to ask for.")
)

func checkURL(text string) error {
	address, err := url.Parse(text)
	switch {
	case text == "":
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return errors.New("it must look like https://host:8082")
	case address.User != nil:
		return errors.New("it is not kept secret, so give the user in the " + prefix + "*.auth.* settings")
	}
	return nil
}
