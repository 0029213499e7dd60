package trail_test

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail"
)

// startShop returns a broker that has two transactions of the source "shop".
func startShop() (brokers []string, stop func()) {
	s := newSource()
	s.create("shop.public.orders", 3)
	s.create("shop.public.stock", 3)
	s.openEpoch(1)
	s.transact(record("shop.public.orders", 2, "order 1"), record("shop.public.stock", 0, "9 left"))
	s.transact(record("shop.public.orders", 1, "order 2"), record("shop.public.stock", 0, "8 left"))
	return s.cluster.ListenAddrs(), s.close
}

func Example() {
	brokers, stop := startShop()
	defer stop()

	ctx := context.Background()
	consumer, err := trail.Open(ctx, trail.Config{
		Source:        "shop",
		Client:        []kgo.Opt{kgo.SeedBrokers(brokers...)},
		FromBeginning: true,
		ToEnd:         true, // without it, Next waits for more
	})
	if err != nil {
		panic(err)
	}
	defer consumer.Close()

	for {
		tx, err := consumer.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			panic(err)
		}
		fmt.Println("transaction", tx.Position)
		for change, err := range tx.Changes(ctx) {
			if err != nil {
				panic(err)
			}
			for _, record := range change.Records {
				fmt.Printf("  %s %s: %s\n", change.Op, record.Topic, record.Value)
			}
		}
	}
	// Output:
	// transaction 0x00000000000000000001
	//   c shop.public.orders: order 1
	//   c shop.public.stock: 9 left
	// transaction 0x00000000000000000002
	//   c shop.public.orders: order 2
	//   c shop.public.stock: 8 left
}

// An application that stores each bookmark together with the transaction's
// effects applies every transaction exactly once, however often it is restarted.
func Example_resume() {
	brokers, stop := startShop()
	defer stop()

	type state struct {
		stock    string
		bookmark trail.Bookmark
	}
	var stored state // a row in the application's own database

	runOnce := func(ctx context.Context) error {
		consumer, err := trail.Open(ctx, trail.Config{
			Source:        "shop",
			Client:        []kgo.Opt{kgo.SeedBrokers(brokers...)},
			Topics:        []string{"shop.public.stock"},
			From:          stored.bookmark,
			FromBeginning: true, // for the first run, which has no bookmark
			ToEnd:         true,
		})
		if err != nil {
			return err
		}
		defer consumer.Close()
		tx, err := consumer.Next(ctx)
		if err != nil {
			return err
		}
		next := state{stored.stock, tx.Bookmark}
		for change, err := range tx.Changes(ctx) {
			if err != nil {
				return err // and nothing of this transaction is stored
			}
			next.stock = string(change.Records[0].Value)
		}
		stored = next
		return nil
	}
	for range 3 {
		err := runOnce(context.Background())
		fmt.Println(stored.stock, err)
	}
	// Output:
	// 9 left <nil>
	// 8 left <nil>
	// 8 left EOF
}
