package testbed

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

const prometheusVersion = "2.34"

// Prometheus is the real server. It scrapes every 2 s.
type Prometheus struct {
	*Process
	url string
}

// A Series is the labels of one in the result of a query.
type Series map[string]string

// StartPrometheus scrapes workers under the job name "cdc". rules is the text of a
// rule file.
func StartPrometheus(t T, rules string, workers ...*Worker) *Prometheus {
	t.Helper()
	home := filepath.Join(localserver.CacheDir("prometheus"), prometheusVersion)
	must(t, localserver.InstallConda(home, "prometheus="+prometheusVersion), "install Prometheus")

	var targets []string
	for _, w := range workers {
		targets = append(targets, w.Address())
	}
	// Prometheus refuses a timeout that is longer than the interval.
	config := fmt.Sprintf(`
global: {scrape_interval: 2s, scrape_timeout: 2s, evaluation_interval: 500ms}
rule_files: [rules.yml]
scrape_configs: [{job_name: cdc, static_configs: [{targets: ["%s"]}]}]
`, strings.Join(targets, `", "`))
	dir, address := tempDir(t, "prometheus"), loopback(FreePort(t))
	for name, text := range map[string]string{"prometheus.yml": config, "rules.yml": rules} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600), "write "+name)
	}
	p := &Prometheus{url: "http://" + address}
	cmd := exec.Command(filepath.Join(home, "bin", "prometheus"), "--web.listen-address="+address)
	p.Process = newProcess(t, "Prometheus", dir, cmd, func() error { _, err := p.Query("up"); return err })
	p.Start(t)
	return p
}

// Query evaluates an expression now.
func (p *Prometheus) Query(expression string) (found []Series, err error) {
	response, err := restClient.PostForm(p.url+"/api/v1/query", url.Values{"query": {expression}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct {
		Error string
		Data  struct{ Result []struct{ Metric Series } }
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("query %s: %s %s", expression, response.Status, reply.Error)
	}
	for _, r := range reply.Data.Result {
		found = append(found, r.Metric)
	}
	return found, nil
}
