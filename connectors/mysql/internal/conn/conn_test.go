package conn

import "testing"

func TestAnAddressThatMovesToAnotherServerIsNoticed(t *testing.T) {
	ctx := t.Context()
	config := &Config{Address: server(t, MariaDB).Addr(), User: "root"}
	for range 2 {
		c, err := config.Dial(ctx)
		must(t, err)
		c.Close()
	}
	config.Address, config.AllowKeyRetrieval = server(t, MySQL).Addr(), true
	_, forQueries := config.Dial(ctx)
	_, forLog := config.DialReplica(ctx)
	for _, err := range []error{forQueries, forLog} {
		if !MayPass(err) {
			t.Fatalf("got %v, want an error that a new start cures", err)
		}
		expect(t, err.Error(), "now leads to", "database.hostname")
	}
}
