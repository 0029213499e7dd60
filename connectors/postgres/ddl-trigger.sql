-- Gives spoor's DDL events their statements and their exact places in the log.
-- A superuser runs it once in each captured database. It needs PostgreSQL 14 or later.
-- To remove it: DROP FUNCTION public.spoor_ddl() CASCADE;
BEGIN;
DROP FUNCTION IF EXISTS public.spoor_ddl() CASCADE;
CREATE FUNCTION public.spoor_ddl() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off SET standard_conforming_strings = on SET jit = off
SET DateStyle = 'ISO' SET IntervalStyle = 'postgres' SET TimeZone = 'UTC' SET extra_float_digits = 3 SET bytea_output = 'hex' SET lc_monetary = 'C'
AS $spoor$
DECLARE
	changed oid[];
	dropped int8[];
	described json;
BEGIN
	IF TG_EVENT = 'sql_drop' THEN
		dropped := ARRAY(SELECT objid::int8 FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table' AND NOT is_temporary);
		-- ALTER TABLE is described when it has ended. A dropped index no longer names its table.
		changed := ARRAY(
			SELECT objid FROM pg_event_trigger_dropped_objects() WHERE object_type = 'table column' AND TG_TAG <> 'ALTER TABLE'
			UNION
			SELECT c.oid FROM pg_event_trigger_dropped_objects() o JOIN pg_namespace n ON n.nspname = o.schema_name JOIN pg_class c ON c.relnamespace = n.oid
			WHERE TG_TAG = 'DROP INDEX' AND NOT EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary));
	ELSE
		changed := ARRAY(
			WITH RECURSIVE touched (oid) AS (
				SELECT coalesce(i.indrelid, c.oid, r.prrelid, o.objid) FROM pg_event_trigger_ddl_commands() o
				LEFT JOIN pg_index i ON o.classid = 'pg_class'::regclass AND i.indexrelid = o.objid
				LEFT JOIN pg_class c ON o.classid = 'pg_namespace'::regclass AND c.relnamespace = o.objid
				LEFT JOIN pg_publication_rel r ON o.classid = 'pg_publication_rel'::regclass AND r.oid = o.objid
				WHERE o.classid = 'pg_class'::regclass OR coalesce(c.oid, r.prrelid) IS NOT NULL
				UNION
				SELECT h.inhrelid FROM touched t JOIN pg_inherits h ON h.inhparent = t.oid)
			SELECT oid FROM touched);
	END IF;
	SELECT json_agg(definition) INTO described FROM (
		-- spoor reads the catalog with this query too.
		SELECT json_build_object('oid', c.oid::int8, 'schema', n.nspname, 'name', c.relname, 'partitioned', c.relkind = 'p', 'partition', c.relispartition,
			'columns', (
				SELECT json_agg(json_build_object('number', a.attnum, 'name', a.attname, 'type', format_type(a.atttypid, a.atttypmod),
					'native', a.atttypid || '/' || a.atttypmod, 'nullable', NOT (a.attnotnull OR t.typnotnull), 'generated', a.attgenerated <> '',
					'default', CASE WHEN a.atthasdef AND a.attgenerated = '' THEN
						(SELECT pg_get_expr(d.adbin, 0) FROM pg_attrdef d WHERE d.adrelid = a.attrelid AND d.adnum = a.attnum) END) ORDER BY a.attnum)
				FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
			'indexes', (
				SELECT json_agg(json_build_object('columns', (i.indkey::int2[])[0:i.indnkeyatts-1], 'primary', i.indisprimary,
					'whole', i.indpred IS NULL AND i.indisvalid AND i.indimmediate, 'identity', i.indisreplident) ORDER BY i.indisprimary DESC, i.indisclustered DESC, x.relname)
				FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid WHERE i.indrelid = c.oid AND i.indisunique AND i.indexprs IS NULL),
			'lists', (
				SELECT json_object_agg(p.pubname, to_jsonb(r)->'prattrs') FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid WHERE r.prrelid = c.oid)
			) AS definition
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND c.oid = ANY (changed)
	) tables;
	IF described IS NOT NULL OR cardinality(dropped) > 0 THEN
		PERFORM pg_logical_emit_message(true, 'spoor.ddl', convert_to(json_build_object('version', 1, 'tables', described, 'dropped', dropped,
			'statement', left(current_query(), 65537))::text, 'UTF8'));
	END IF;
EXCEPTION WHEN OTHERS THEN
	-- A migration must not fail for it. spoor's poll still finds the change.
	RAISE WARNING 'spoor_ddl() could not describe this statement: %', SQLERRM;
END
$spoor$;

CREATE EVENT TRIGGER spoor_ddl_end ON ddl_command_end EXECUTE FUNCTION public.spoor_ddl();
CREATE EVENT TRIGGER spoor_ddl_drop ON sql_drop EXECUTE FUNCTION public.spoor_ddl();
ALTER EVENT TRIGGER spoor_ddl_end ENABLE ALWAYS;
ALTER EVENT TRIGGER spoor_ddl_drop ENABLE ALWAYS;
COMMIT;
