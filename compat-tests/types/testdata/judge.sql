-- What the conditions in kinds_test.go are written with.

-- A big-endian number in two's complement.
CREATE FUNCTION int_of(b bytea) RETURNS numeric LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  n numeric := -(get_byte(b, 0) / 128);
BEGIN
  FOR i IN 0 .. length(b) - 1 LOOP
    n := n * 256 + get_byte(b, i);
  END LOOP;
  RETURN n;
END $$;

CREATE FUNCTION decimal_of(base64 text, scale int) RETURNS numeric LANGUAGE sql IMMUTABLE
RETURN (int_of(decode(base64, 'base64')) || 'e-' || scale)::numeric;

-- The bits of a little-endian number, without leading zeros.
CREATE FUNCTION bits_of(b bytea) RETURNS text LANGUAGE sql IMMUTABLE
RETURN (SELECT coalesce(ltrim(string_agg(get_bit(b, i)::text, '' ORDER BY i DESC), '0'), '') FROM generate_series(0, 8 * length(b) - 1) i);

-- Doubles in the other byte order.
CREATE FUNCTION swapped(b bytea) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(substr(b, i + 1, 1), '' ORDER BY i / 8, i DESC) FROM generate_series(0, length(b) - 1) i);

-- The named members of a struct, as doubles.
CREATE FUNCTION doubles_of(j json, VARIADIC names text[]) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN (SELECT string_agg(float8send((j ->> name)::float8), '' ORDER BY i) FROM unnest(names) WITH ORDINALITY u (name, i));

-- The coordinates of a geometry, from the given byte of its well-known binary on.
CREATE FUNCTION coordinates_of(j json, start int) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN swapped(substr(decode(j ->> 'wkb', 'base64'), start));

-- ISO 8601 has a year 0 where PostgreSQL has 1 BC.
CREATE FUNCTION moment_of(year int, rest text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN year > 0 THEN to_char(year, 'FM9990000') || rest ELSE to_char(1 - year, 'FM0000') || rest || ' BC' END;

CREATE FUNCTION iso_moment(iso text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN moment_of(substring(iso FROM '^(-\d{4,}|\+\d{5,}|\d{4})-')::int, replace(substring(iso FROM '.(-\d\d-\d\d.*)Z$'), 'T', ' '));

CREATE FUNCTION struct_clock(j json) RETURNS numeric LANGUAGE sql IMMUTABLE
RETURN (((j ->> 'hour')::numeric * 60 + (j ->> 'minute')::int) * 60 + (j ->> 'second')::int) * 1e6 + (j ->> 'nanos')::numeric / 1000;

CREATE FUNCTION struct_moment(j json) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE j ->> 'specialValue' WHEN 'POSITIVE_INFINITY' THEN 'infinity' WHEN 'NEGATIVE_INFINITY' THEN '-infinity'
  ELSE moment_of((j ->> 'year')::int, format('-%s-%s', j ->> 'month', j ->> 'day')
    || coalesce(' ' || (j ->> 'hour') || ':' || (j ->> 'minute') || ':' || (j ->> 'second') || '.' || lpad(j ->> 'nanos', 9, '0'), '')) END;

CREATE FUNCTION micros(v time) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN int_of(time_send(v));
CREATE FUNCTION micros(v timestamp) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN int_of(timestamp_send(v)) + 946684800e6;

-- An interval is stored as three numbers.
CREATE FUNCTION micros(v interval) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN int_of(substr(interval_send(v), 1, 8));
CREATE FUNCTION days(v interval) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN int_of(substr(interval_send(v), 9, 4));
CREATE FUNCTION months(v interval) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN int_of(substr(interval_send(v), 13, 4));
CREATE FUNCTION duration(v interval) RETURNS numeric LANGUAGE sql IMMUTABLE RETURN (months(v) * 30.4375 + days(v)) * 86400e6 + micros(v);

-- The choice among three outcomes for a date, a timestamp or an interval.
CREATE FUNCTION unless_infinite(v anyelement, finite boolean, t text, lowest text, highest text) RETURNS boolean LANGUAGE sql STABLE AS $$
  SELECT CASE WHEN isfinite(v) THEN finite WHEN v::text = 'infinity' THEN t = highest ELSE t = lowest END
$$;
