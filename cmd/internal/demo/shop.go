package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed shop.sql
var shopSchema string

// pace is slow enough to read along.
const pace = 700 * time.Millisecond

// What happens in the shop. Each is one transaction.
const (
	placeOrder = `
		WITH wanted AS (SELECT id, 1 + floor(random() * 3)::int AS quantity FROM products ORDER BY random() LIMIT 1),
		sold AS (
			UPDATE products SET stock = stock - quantity FROM wanted WHERE products.id = wanted.id AND stock >= quantity
			RETURNING products.id, price, quantity)
		INSERT INTO orders (customer, product, quantity, total, status)
		SELECT buyer.id, sold.id, quantity, price * quantity, 'placed'
		FROM sold, (SELECT id FROM customers ORDER BY random() LIMIT 1) buyer`
	shipOrder    = `UPDATE orders SET status = 'shipped' WHERE id = (SELECT min(id) FROM orders WHERE status = 'placed')`
	cancelOrder  = `DELETE FROM orders WHERE id = (SELECT max(id) FROM orders WHERE status = 'placed')`
	restock      = `UPDATE products SET stock = stock + 6 WHERE id = (SELECT id FROM products ORDER BY stock LIMIT 1)`
	signUp       = `INSERT INTO customers (name, city) VALUES (any_of('Alan', 'Barbara', 'Donald', 'Frances', 'Leslie', 'Radia'), any_city())`
	moveCustomer = `UPDATE customers SET city = any_of('Bergen', 'Cusco', 'Hanoi') WHERE id = (SELECT max(id) FROM customers)`
)

// routine repeats for as long as the demo runs.
var routine = []string{placeOrder, shipOrder, placeOrder, cancelOrder, signUp, placeOrder, restock, moveCustomer, shipOrder}

// keepShop runs the routine until ctx is done.
func keepShop(ctx context.Context, conn *pgx.Conn, out *screen) error {
	tick := time.NewTicker(pace)
	defer tick.Stop()
	for step := 0; ; step++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick.C:
		}
		_, err := conn.Exec(ctx, routine[step%len(routine)])
		// The user is invited to change the tables, which may break a step.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !conn.IsClosed() && ctx.Err() == nil {
			out.note("the shop skips a step: " + refusal.Message)
		} else if err != nil {
			return fmt.Errorf("run the shop: %w", err)
		}
	}
}
