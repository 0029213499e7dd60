package localmysql

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

const mariaDBRedoLog = "16M"

// Beside turning the binlog on in row format, these only make a server small and
// quick, or restore what the makers' own packages have.
var (
	commonSettings = map[string]string{
		"bind_address":                   "127.0.0.1",
		"server_id":                      "1",
		"log_bin":                        "binlog",
		"relay_log":                      "relay",
		"character_set_server":           "utf8mb4",
		"sync_binlog":                    "0",
		"innodb_flush_log_at_trx_commit": "2", // survives the death of the process
		"innodb_doublewrite":             "OFF",
		"innodb_use_native_aio":          "OFF", // the kernel has few contexts for all servers together
		"innodb_buffer_pool_size":        "64M",
		"performance_schema":             "OFF",
	}
	mysqlSettings = map[string]string{
		"collation_server":               "utf8mb4_0900_ai_ci",
		"loose_mysqlx":                   "OFF",
		"loose_innodb_redo_log_capacity": "32M",
		"innodb_flush_method":            "nosync",
	}
	mariaDBSettings = map[string]string{
		"binlog_format":        "ROW",
		"log_slave_updates":    "ON",
		"innodb_log_file_size": mariaDBRedoLog,
	}
)

var replicas atomic.Int32

func settingsFor(opts Options) map[string]string {
	settings := maps.Clone(commonSettings)
	if opts.Version == MariaDB {
		maps.Copy(settings, mariaDBSettings)
	} else {
		maps.Copy(settings, mysqlSettings)
	}
	switch {
	case opts.GTID && opts.Version == MariaDB:
		settings["gtid_strict_mode"] = "ON"
	case opts.GTID:
		settings["gtid_mode"], settings["enforce_gtid_consistency"] = "ON", "ON"
	case opts.Version != MariaDB:
		settings["gtid_mode"], settings["enforce_gtid_consistency"] = "OFF", "OFF" // MySQL 9.6 has them on by default
	}
	if opts.ReplicaOf != nil {
		settings["server_id"] = strconv.Itoa(1 + int(replicas.Add(1)))
	}
	for name, value := range opts.Settings {
		name = strings.ReplaceAll(name, "-", "_")
		delete(settings, "loose_"+name)
		if _, ok := opts.Settings["collation_server"]; name == "character_set_server" && !ok {
			delete(settings, "collation_server")
		}
		if name == "skip_log_bin" {
			delete(settings, "log_bin")
		}
		settings[name] = value
	}
	return settings
}

// arguments turns the settings into a command line.
func (s *Server) arguments() []string {
	args := []string{"--port=" + strconv.Itoa(s.port), "--socket=" + s.folder.Join("socket"), "--pid-file=" + s.folder.Join("pid")}
	for _, name := range slices.Sorted(maps.Keys(s.settings)) {
		args = append(args, strings.TrimSuffix("--"+strings.ReplaceAll(name, "_", "-")+"="+s.settings[name], "="))
	}
	return args
}

func (s *Server) issueCertificate() (err error) {
	if s.Authority, err = localserver.NewAuthority(); err != nil {
		return err
	}
	cert, key, err := s.Authority.Issue("127.0.0.1")
	if err != nil {
		return err
	}
	for name, content := range map[string][]byte{"ssl_ca": s.Authority.PEM, "ssl_cert": cert, "ssl_key": key} {
		s.settings[name] = s.folder.Join(name + ".pem")
		if err := s.owner.WriteFile(s.settings[name], string(content)); err != nil {
			return err
		}
	}
	return nil
}
