//go:build large

package clients

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// The Terraform provider's client hangs up after 10 s. By its settings, the connector
// would wait for an hour.
func TestValidationGivesUpOnASilentDatabase(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	silent, err := link.Open(s.db.Server.Port())
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	silent.StallAfter(0)
	s.config["name"], s.config["database.port"], s.config["database.connectTimeout"] = "shop", silent.Port(), 3600
	s.config["connection.validation.timeout.ms"] = 3600000
	var v validation
	s.Do(t, http.MethodPut, "/connector-plugins/"+postgresClass+"/config/validate", s.config).Decode(t, &v)
	same(t, "the errors", 1, v.ErrorCount)
	if err := testbed.Mentions(fmt.Sprint(v.Configs), "deadline exceeded"); err != nil && testbed.Mentions(fmt.Sprint(v.Configs), "within 8s") != nil {
		t.Error(err)
	}
}
