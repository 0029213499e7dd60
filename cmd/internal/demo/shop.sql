CREATE TABLE customers (
    id   serial PRIMARY KEY,
    name text NOT NULL,
    city text NOT NULL
);

CREATE TABLE products (
    id    serial PRIMARY KEY,
    name  text NOT NULL,
    price numeric(8,2) NOT NULL,
    stock int NOT NULL
);

CREATE TABLE orders (
    id       serial PRIMARY KEY,
    customer int NOT NULL REFERENCES customers ON DELETE CASCADE,
    product  int NOT NULL REFERENCES products ON DELETE CASCADE,
    quantity int NOT NULL,
    total    numeric(10,2) NOT NULL,
    status   text NOT NULL
);

-- With the whole old row in the log, an event shows what an update changed.
ALTER TABLE customers REPLICA IDENTITY FULL;
ALTER TABLE products REPLICA IDENTITY FULL;
ALTER TABLE orders REPLICA IDENTITY FULL;

INSERT INTO customers (name, city) VALUES ('Ada', 'London'), ('Grace', 'New York'), ('Edsger', 'Nuenen');

INSERT INTO products (name, price, stock) VALUES
    ('Compass', 24.90, 40), ('Lantern', 39.00, 25), ('Trail map', 8.50, 120), ('Binoculars', 119.00, 12);

CREATE FUNCTION any_of(VARIADIC choices text[]) RETURNS text LANGUAGE sql AS
    'SELECT choices[1 + floor(random() * cardinality(choices))]';

CREATE FUNCTION any_city() RETURNS text LANGUAGE sql AS
    $$SELECT any_of('Accra', 'Kyoto', 'Lima', 'Oslo', 'Perth', 'Porto', 'Pune', 'Zürich')$$;
