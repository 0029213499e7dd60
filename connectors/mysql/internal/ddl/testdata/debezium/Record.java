import io.debezium.document.*;
import io.debezium.relational.*;
import io.debezium.relational.ddl.*;
import io.debezium.relational.history.*;
import java.io.*;
import java.nio.charset.StandardCharsets;

/**
 * Prints what Debezium's parser makes of each line of its input. With the jars of Kafka and of the connector on the class path:
 *
 * <pre>java Record.java mysql &lt; statements.sql &gt; mysql.jsonl</pre>
 */
public class Record {
    public static void main(String[] args) throws Exception {
        boolean mariaDB = args[0].equals("mariadb");
        String prefix = mariaDB ? "io.debezium.connector.mariadb.%s.MariaDb%s" : "io.debezium.connector.mysql.%s.MySql%s";
        Object charsets = Class.forName(prefix.formatted("charset", "CharsetRegistry")).getConstructor().newInstance();
        DdlParser parser = null;
        for (var constructor : Class.forName(prefix.formatted("antlr", "AntlrDdlParser")).getConstructors()) {
            if (constructor.getParameterCount() == 5) {
                parser = (DdlParser) constructor.newInstance(true, false, true, Tables.TableFilter.includeAll(), charsets);
            }
        }
        Tables tables = new Tables();
        parser.parse("SET character_set_server=utf8mb4", tables);
        var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (String line : new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().toList()) {
            if (line.startsWith(mariaDB ? "/* mysql */" : "/* mariadb */")) {
                continue;
            }
            Array changes = Array.create();
            Document record = Document.create("statement", line);
            try {
                parser.setCurrentSchema("d");
                parser.parse(line, tables).getEventsByDatabase((database, events) -> events.forEach(e -> changes.add(describe(e, tables))));
                record.setArray("changes", changes);
            } catch (RuntimeException e) {
                record.setBoolean("refused", true);
            }
            out.println(DocumentWriter.defaultWriter().write(record));
        }
    }

    static Document describe(DdlParserListener.Event event, Tables tables) {
        TableId id = event instanceof DdlParserListener.TableEvent e ? e.tableId()
                : event instanceof DdlParserListener.TableIndexEvent e ? e.tableId() : null;
        Table table = id == null ? null : tables.forTable(id);
        Document change = table == null ? Document.create()
                : new JsonTableChangeSerializer().toDocument(new TableChanges.TableChange(TableChanges.TableChangeType.ALTER, table));
        change.remove("type");
        change.setString("ddl", event.statement());
        return change;
    }
}
