//go:build large

package security

import (
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestOnASecuredBroker(t *testing.T) {
	realm := startKDC(t)
	b := startBroker(t, props{
		"listener.name.detour2.sasl.enabled.mechanisms": "PLAIN,GSSAPI",
		"listener.name.detour2.gssapi.sasl.jaas.config": withKeytab("kafka/127.0.0.1", realm.keytab(t, "kafka/127.0.0.1")),
		"sasl.kerberos.service.name":                    "kafka",
	}, testbed.JVM{Flags: []string{"-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.security.krb5.conf=" + realm.conf}})

	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
	t.Run("the least ACLs", func(t *testing.T) { b.testLeastACLs(t, db) })
	t.Run("Debezium's ACLs", b.testDebeziumsACLs)
	t.Run("logins", func(t *testing.T) { b.testLogins(t, db, realm) })
	t.Run("messages", b.testMessages)
}
