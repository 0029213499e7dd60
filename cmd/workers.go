package cmd

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
)

// workerFlags name a cluster by the REST API of one of its workers.
type workerFlags struct {
	name, passwordVariable string
	restclient.Options
}

// declare adds --NAME, and the flags of its login under NAME as their prefix.
func (w *workerFlags) declare(c *cobra.Command, name, usage string) {
	w.name, w.passwordVariable = name, "SPOOR_"+strings.ToUpper(name)+"_PASSWORD"
	flags := c.Flags()
	flags.StringVar(&w.URL, name, "", usage)
	flags.StringVar(&w.User, name+"-user", "", "the `user` for its basic auth, whose password is in $"+w.passwordVariable)
	flags.StringVar(&w.CAFile, name+"-cacert", "", "a PEM `file` of the authorities that sign its certificate (default the system's)")
	flags.StringVar(&w.CertFile, name+"-cert", "", "a PEM `file` of the certificate to show it")
	flags.StringVar(&w.KeyFile, name+"-key", "", "a PEM `file` of that certificate's key")
}

// declareURL adds --url, which by default is a worker on this machine.
func (w *workerFlags) declareURL(c *cobra.Command) {
	w.declare(c, "url", "the `URL` of any worker of the cluster")
	w.URL = "http://localhost:8083"
	c.Flags().Lookup("url").DefValue = w.URL
}

func (w *workerFlags) requiredClient() (*restclient.Client, error) {
	if w.URL == "" {
		return nil, fmt.Errorf("--%s is empty", w.name)
	}
	return w.client()
}

// client returns nil if the flags name no cluster.
func (w *workerFlags) client() (*restclient.Client, error) {
	if w.URL == "" {
		return nil, nil
	}
	opts := w.Options
	opts.User, opts.Password, _ = strings.Cut(opts.User, ":") // as curl takes it
	opts.Password = cmp.Or(opts.Password, os.Getenv(w.passwordVariable))
	client, err := restclient.New(opts)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", w.name, err)
	}
	return client, nil
}
