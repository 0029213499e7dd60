package worker

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"

	"github.com/spoorcdc/spoor/connect/internal/jaas"
	"github.com/spoorcdc/spoor/connect/internal/javaprops"
)

const basicAuthClass = "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension"

func onlyBasicAuth(classes []string) error {
	for _, class := range classes {
		if class != basicAuthClass {
			return fmt.Errorf("spoor cannot load the Java class %s, and ignoring it could leave the API unprotected; it does the work of %s", class, basicAuthClass)
		}
	}
	return nil
}

// readUsers finds the users as Connect's extension does.
func readUsers() (admits func(user, password string) bool, err error) {
	const entry, module = "KafkaConnect", "PropertyFileLoginModule"
	m, err := jaas.Entry(entry)
	if err != nil {
		return nil, err
	}
	file := m.Options["file"]
	if m.Name() != module || file == "" {
		return nil, fmt.Errorf(`the entry %s must be %s with file="..."; spoor cannot load any other login module`, entry, module)
	}
	passwords, err := javaprops.Read(file)
	if err != nil {
		return nil, err
	}
	if len(passwords) == 0 {
		// Connect would let everyone in.
		return nil, fmt.Errorf("%s has no user; add lines of user=password", file)
	}
	return func(user, password string) bool {
		right, known := passwords[user]
		a, b := sha256.Sum256([]byte(right)), sha256.Sum256([]byte(password))
		return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && known
	}, nil
}
