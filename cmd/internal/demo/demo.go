// Package demo is the demo command: a sample shop in a throwaway PostgreSQL
// server, and a screen that shows its change events as Kafka has them.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/spoorcdc/spoor/connectors/postgres/localpg"
	"github.com/spoorcdc/spoor/restapi"
)

// name is that of the connector and of its topic prefix.
const name = "shop"

// A Worker is what the demo asks its caller to run, on an embedded broker.
type Worker struct {
	Properties      map[string]string
	ConnectorName   string
	ConnectorConfig map[string]string
	// Ready is to be called once the connector is stored. It returns when ctx
	// is done or the demo fails.
	Ready func(ctx context.Context, restURL, bootstrapServers string) error
}

// Options are the demo's flags.
type Options struct {
	// Listen is the address of the REST API.
	Listen string
	Avro   bool
}

// Run shows the demo on out until ctx is done, which is no error. By the time
// it returns, it has stopped all that it started and removed its files.
func Run(ctx context.Context, options Options, out io.Writer, runWorker func(context.Context, Worker) error) (err error) {
	restAddress, err := checkAddress(options.Listen)
	if err != nil {
		return err
	}
	d := &demo{screen: newScreen(out), password: rand.Text()}
	if options.Avro {
		if d.registry, err = startRegistry(); err != nil {
			return err
		}
		defer d.registry.close()
	}
	d.screen.note("Starting PostgreSQL, a broker and a worker ...")
	if d.server, err = localpg.Start(ctx, localpg.Options{Password: d.password}); err != nil {
		return unlessDone(ctx, err)
	}
	defer func() {
		if err = errors.Join(unlessDone(ctx, err), d.server.Close()); err == nil {
			d.screen.note("\nThe demo has stopped, and its files are removed.")
		}
	}()
	if d.conn, err = pgx.Connect(ctx, d.server.URL("postgres")); err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer d.conn.Close(context.WithoutCancel(ctx))
	if _, err := d.conn.Exec(ctx, shopSchema); err != nil {
		return fmt.Errorf("create the shop: %w", err)
	}
	return runWorker(ctx, Worker{
		Properties:      map[string]string{"listeners": "http://" + restAddress},
		ConnectorName:   name,
		ConnectorConfig: d.connectorConfig(),
		Ready:           d.show,
	})
}

// unlessDone drops the error of a step that Ctrl-C has cut short.
func unlessDone(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// checkAddress finds a port that is taken before PostgreSQL is started for nothing.
func checkAddress(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("--listen is %q; it must be a host and a port, such as 127.0.0.1:8083", address)
	}
	address = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	trial, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return "", fmt.Errorf("%s is taken, perhaps by another demo or by Kafka Connect; stop that, or run: spoor demo --listen 127.0.0.1:0", address)
	case err != nil:
		return "", fmt.Errorf("--listen: %w", err)
	}
	return address, trial.Close()
}

type demo struct {
	screen   *screen
	server   *localpg.Server
	password string
	conn     *pgx.Conn
	registry *embeddedRegistry // nil without Avro
}

func (d *demo) connectorConfig() map[string]string {
	config := map[string]string{
		"connector.class":   "io.debezium.connector.postgresql.PostgresConnector",
		"database.hostname": "127.0.0.1",
		"database.port":     strconv.Itoa(d.server.Port()),
		"database.user":     "postgres",
		"database.password": d.password,
		"database.dbname":   "postgres",
		"plugin.name":       "pgoutput",
		"topic.prefix":      name,
	}
	for _, converter := range []string{"key.converter", "value.converter"} {
		if d.registry != nil {
			config[converter], config[converter+".schema.registry.url"] = "io.confluent.connect.avro.AvroConverter", d.registry.url
		} else {
			config[converter], config[converter+".schemas.enable"] = "org.apache.kafka.connect.json.JsonConverter", "false"
			config[converter+".decimal.format"] = "NUMERIC"
		}
	}
	return config
}

func (d *demo) show(ctx context.Context, restURL, bootstrapServers string) error {
	const lookForTopics = 200 * time.Millisecond
	client, err := kgo.NewClient(
		kgo.SeedBrokers(bootstrapServers),
		kgo.ConsumeRegex(), kgo.ConsumeTopics(".*"), kgo.ConsumeExcludeTopics("^(connect-|__)"),
		kgo.MetadataMinAge(lookForTopics), kgo.MetadataMaxAge(lookForTopics), kgo.FetchMaxWait(lookForTopics),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	d.welcome(restURL, bootstrapServers)

	g, ctx := errgroup.WithContext(ctx)
	streaming := make(chan struct{})
	g.Go(func() error { return d.follow(ctx, client, restURL, streaming) })
	g.Go(func() error {
		select { // so that the snapshot shows the shop as it opened
		case <-ctx.Done():
			return ctx.Err()
		case <-streaming:
			return keepShop(ctx, d.conn, d.screen)
		}
	})
	return g.Wait()
}

func (d *demo) welcome(restURL, bootstrapServers string) {
	connector := restURL + "/connectors/" + name
	d.screen.println("\n" + d.screen.paint(bold, "spoor is streaming a sample shop from PostgreSQL to Kafka."))
	d.screen.println("\nWatch it in the console: " + d.screen.paint(bold, restURL+restapi.ConsolePath) + "\n\nIn another terminal, try:\n")
	commands := []string{os.Args[0] + " tail " + name + " --bootstrap-server " + bootstrapServers}
	if d.registry != nil {
		commands[0] += " --schema-registry " + d.registry.url
		commands = append(commands, "curl "+d.registry.url+"/subjects/"+name+".public.orders-value/versions/latest")
	}
	for _, command := range append(commands,
		"curl "+connector+"/status",
		"curl "+connector+"/offsets",
		"curl -X PUT "+connector+"/pause",
		"curl -X PUT "+connector+"/resume",
		"curl "+restURL+"/metrics",
		"psql "+d.server.URL("postgres")+` -c "UPDATE products SET price = price * 1.1"`,
		"kcat -b "+bootstrapServers+" -C -t "+name+".public.orders",
	) {
		d.screen.println("  " + command)
	}
	d.screen.println("\nCtrl-C stops it all.\n")
}

// follow prints records as they come, and closes streaming at the first.
func (d *demo) follow(ctx context.Context, client *kgo.Client, restURL string, streaming chan<- struct{}) error {
	const remindEvery = 40 // records: by then the welcome has scrolled away
	for shown := 0; d.screen.failure() == nil; {
		fetches := client.PollFetches(ctx)
		if err := cmp.Or(ctx.Err(), fetches.Err()); err != nil {
			return fmt.Errorf("read the events: %w", err)
		}
		records := fetches.Records()
		slices.SortStableFunc(records, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
		for _, r := range records {
			if d.registry != nil {
				if err := d.registry.decoder.Record(ctx, r); err != nil {
					return fmt.Errorf("read the events: %w", err)
				}
			}
			d.screen.record(r)
			if shown++; shown == 1 {
				close(streaming)
			} else if shown%remindEvery == 0 {
				d.screen.note("The console: " + restURL + restapi.ConsolePath + "    Ctrl-C stops it all.")
			}
		}
	}
	return fmt.Errorf("show the events: %w", d.screen.failure())
}
