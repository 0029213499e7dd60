package testbed

import (
	"maps"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spoorcdc/spoor/connectors/localserver"
	"github.com/spoorcdc/spoor/connectors/postgres/localpg"
)

// PostgresOptions say how to set a server up. The zero value gives one that
// trusts every client and has no TLS.
type PostgresOptions struct {
	// Settings go into postgresql.conf.
	Settings map[string]string
	// Password is that of the role postgres, and makes every role log in with SCRAM.
	Password string
	// TLS makes the server refuse connections without it.
	TLS bool
	// ClientCertificates implies TLS, and makes every role but postgres show a
	// certificate in its name.
	ClientCertificates bool
}

// Postgres is a PostgreSQL server with logical decoding. SPOOR_TEST_POSTGRES
// picks its major version.
type Postgres struct {
	// Version is the major version.
	Version int
	// Authority signed the server's certificate, for 127.0.0.1 only. It is nil without TLS.
	Authority *Authority

	server   *localpg.Server
	password string
	settings map[string]string
}

var sharedPostgres shared[*Postgres]

// SharedPostgres returns a server that all tests of the process share. A test
// that stops the server or changes its settings must use [StartPostgres].
func SharedPostgres(t T) *Postgres {
	t.Helper()
	return sharedPostgres.get(t, "the shared PostgreSQL", func(t T) *Postgres { return StartPostgres(t, PostgresOptions{}) })
}

// StartPostgres starts a server of the test's own.
func StartPostgres(t T, opts PostgresOptions) *Postgres {
	t.Helper()
	p := &Postgres{password: opts.Password, settings: map[string]string{
		"autovacuum":           "off",
		"max_connections":      "200",
		"max_wal_size":         "4GB",
		"hot_standby_feedback": "on",
	}}
	var files map[string]string
	if opts.TLS || opts.ClientCertificates {
		p.Authority = NewAuthority(t)
		p.settings["ssl"], p.settings["ssl_ca_file"] = "on", "root.crt"
		files = tlsFiles(t, p.Authority, opts)
	}
	maps.Copy(p.settings, opts.Settings)
	p.start(t, localpg.Options{BinDir: postgresPrograms(t), Password: p.password, Files: files})
	p.Version = Query[int](t, p.Database("postgres"), "SELECT current_setting('server_version_num')::int / 10000")
	return p
}

// StartStandby starts a streaming standby of the server. Logical decoding on a
// standby needs version 16 or later.
func (p *Postgres) StartStandby(t T) *Postgres {
	t.Helper()
	standby := *p
	standby.start(t, localpg.Options{StandbyOf: p.server})
	return &standby
}

func (p *Postgres) start(t T, opts localpg.Options) {
	t.Helper()
	opts.Port, opts.Settings = FreePort(t), p.settings
	ctx, cancel := patiently()
	defer cancel()
	server, err := localpg.Start(ctx, opts)
	must(t, err, "start PostgreSQL")
	t.Cleanup(func() {
		logIfFailed(t, "PostgreSQL on port "+strconv.Itoa(opts.Port), server.Log())
		if err := server.Close(); err != nil {
			t.Errorf("%v", err)
		}
	})
	p.server = server
}

// postgresPrograms returns the folder of the version under test. That is the
// system's unless SPOOR_TEST_POSTGRES names another, which conda-forge supplies.
func postgresPrograms(t T) string {
	t.Helper()
	version := os.Getenv("SPOOR_TEST_POSTGRES")
	dir, err := localpg.Find(version)
	if version == "" {
		must(t, err, "find PostgreSQL")
		return dir
	}
	// A copy in the cache may be one that another process is still installing.
	cached := filepath.Join(localpg.CacheDir(), version)
	if err != nil || filepath.Dir(dir) == cached {
		must(t, localserver.InstallConda(cached, "postgresql="+version, "postgis", "pgvector"), "install PostgreSQL "+version)
		return filepath.Join(cached, "bin")
	}
	return dir
}

func tlsFiles(t T, authority *Authority, opts PostgresOptions) map[string]string {
	t.Helper()
	method, others := "trust", ""
	if opts.Password != "" {
		method = "scram-sha-256"
	}
	if opts.ClientCertificates {
		others = " clientcert=verify-full"
	}
	cert, key := authority.issue(t, "127.0.0.1")
	return map[string]string{
		"server.crt": string(cert),
		"server.key": string(key),
		"root.crt":   string(authority.signer.PEM),
		"pg_hba.conf": "hostssl all,replication postgres 127.0.0.1/32 " + method + "\n" +
			"hostssl all all 127.0.0.1/32 " + method + others + "\n",
	}
}

// Port returns the server's port on 127.0.0.1.
func (p *Postgres) Port() int { return p.server.Port() }

// Log returns what the server has logged.
func (p *Postgres) Log() string { return p.server.Log() }

// Stop shuts the server down cleanly, in fast mode.
func (p *Postgres) Stop(t T) {
	t.Helper()
	do(t, p.server.Stop)
}

// Crash shuts the server down with no checkpoint, in immediate mode.
func (p *Postgres) Crash() { p.server.Crash() }

// Restart stops the server if it is running, and starts it again.
func (p *Postgres) Restart(t T) {
	t.Helper()
	do(t, p.server.Restart)
}
