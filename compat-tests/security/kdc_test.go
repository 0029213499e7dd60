//go:build large

package security

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const realmName = "SPOOR.TEST"

// A kdc is MIT's, on loopback.
type kdc struct {
	conf, root string
	env        []string
}

func startKDC(t *testing.T) *kdc {
	k := &kdc{root: strings.TrimSpace(output(t, exec.Command("../../.ci/install", "kerberos")))}
	libraries, _ := filepath.Glob(k.root + "/usr/lib/*-linux-*")
	dir, address := t.TempDir(), fmt.Sprint("127.0.0.1:", testbed.FreePort(t))
	k.conf = write(t, fmt.Sprintf(`[libdefaults]
 default_realm = %s
 dns_lookup_kdc = false
 dns_lookup_realm = false
 dns_canonicalize_hostname = false
 udp_preference_limit = 1
[realms]
 %[1]s = {
  kdc = %s
 }
`, realmName, address))
	profile := write(t, fmt.Sprintf(`[kdcdefaults]
 kdc_listen = %[5]s
 kdc_tcp_listen = %[2]s
[realms]
 %[1]s = {
  database_name = %[3]s/principals
  key_stash_file = %[3]s/stash
 }
[dbmodules]
 db_module_dir = %[4]s/krb5/plugins/kdb
[logging]
 default = FILE:%[3]s/log
`, realmName, address, dir, libraries[0], unusedUDP(t)))
	k.env = append(os.Environ(), "KRB5_CONFIG="+k.conf, "KRB5_KDC_PROFILE="+profile, "LD_LIBRARY_PATH="+libraries[0])
	output(t, k.command("sbin/kdb5_util", "create", "-s", "-P", "master"))
	// timeout ends it even if the test's process is killed.
	server := exec.Command("timeout", "15m", k.root+"/usr/sbin/krb5kdc", "-n")
	server.Env = k.env
	testbed.Must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	testbed.Eventually(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return fmt.Errorf("%w; the KDC has logged:\n%s", err, read(t, dir+"/log"))
		}
		return conn.Close()
	})
	return k
}

// unusedUDP is for a listener that the KDC insists on. The testbed holds the UDP
// twin of each port that it gives out.
func unusedUDP(t *testing.T) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	testbed.Must(t, err)
	defer conn.Close()
	return conn.LocalAddr().String()
}

func (k *kdc) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(k.root, "usr", program), args...)
	cmd.Env = k.env
	return cmd
}

// keytab gives a principal new keys, so that its earlier keytabs are wrong.
func (k *kdc) keytab(t *testing.T, principal string) string {
	file := filepath.Join(t.TempDir(), "keytab")
	output(t, k.command("sbin/kadmin.local", "-p", "admin", "-q", "addprinc -randkey +requires_preauth "+principal))
	output(t, k.command("sbin/kadmin.local", "-p", "admin", "-q", "ktadd -k "+file+" "+principal))
	return file
}

func withKeytab(principal, keytab string) string {
	return fmt.Sprintf(`com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab=%q principal="%s@%s";`, keytab, principal, realmName)
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}
