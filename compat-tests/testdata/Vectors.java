import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.zip.CRC32;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.data.*;
import org.apache.kafka.connect.data.Date;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.transforms.Transformation;

/**
 * Runs the real transforms on each file of vectors that is named, and writes beside it what they gave.
 * docs/cases.md has the format.
 */
public class Vectors {
    static final ObjectMapper JSON = new ObjectMapper();
    static final JsonConverter CONVERTER = new JsonConverter();

    final ObjectNode types = JSON.createObjectNode(), records = JSON.createObjectNode(), cases = JSON.createObjectNode();
    final ObjectNode written = JSON.createObjectNode(), defaults = JSON.createObjectNode();
    final Map<String, List<String>> sets = new HashMap<>();

    public static void main(String[] files) throws Exception {
        CONVERTER.configure(Map.of("replace.null.with.default", false), false);
        for (String file : files) {
            Vectors v = new Vectors();
            v.read(Path.of(file));
            v.write(Path.of(file.replaceFirst("\\.txt$", ".record")));
        }
    }

    void read(Path file) throws Exception {
        for (String line : Files.readAllLines(file)) {
            List<String> parts = List.of(line.split(" \\| "));
            String[] head = parts.get(0).split(" ", 2);
            List<String> rest = parts.subList(1, parts.size());
            switch (head[0]) {
                case "include" -> read(file.resolveSibling(head[1]));
                case "type" -> types.set(head[1], defineType(rest));
                case "records" -> defineRecords(head[1], rest);
                case "case" -> runCase(line, head[1], rest);
                case "", "#", "differs" -> { }
                default -> throw new IllegalArgumentException(line);
            }
        }
    }

    /** Writes one entry a line, so that a change shows well in a diff. */
    void write(Path file) throws Exception {
        StringJoiner all = new StringJoiner(",\n", "{", "}\n");
        new TreeMap<>(Map.of("types", types, "records", records, "cases", cases, "written", written, "defaults", defaults)).forEach((name, table) -> {
            StringJoiner entries = new StringJoiner(",\n", "\"" + name + "\":{\n", "\n}");
            table.fieldNames().forEachRemaining(key -> entries.add(new TextNode(key) + ":" + table.get(key)));
            all.add(entries.toString());
        });
        Files.writeString(file, all.toString());
    }

    /** Returns a copy of a type, which is optional if its name ends in a question mark. */
    ObjectNode type(String name) {
        String bare = name.replace("?", "");
        ObjectNode t = types.has(bare) ? types.get(bare).deepCopy() : JSON.createObjectNode().put("type", Schema.Type.valueOf(bare.toUpperCase()).name());
        return name.endsWith("?") ? t.put("optional", true) : t;
    }

    ObjectNode defineType(List<String> parts) throws Exception {
        ObjectNode t = type(parts.get(0));
        for (String part : parts.subList(1, parts.size())) {
            String[] pair = part.split("=", 2);
            switch (pair[0]) {
                case "name", "doc" -> t.put(pair[0], pair[1]);
                case "version", "default" -> t.set(pair[0], JSON.readTree(pair[1]));
                case "key", "elem" -> t.set(pair[0], type(pair[1]));
                case "param" -> t.withArray("params").add(JSON.valueToTree(pair[1].split(":", 2)));
                default -> {
                    for (String field : part.split(" ")) {
                        t.withArray("fields").add(type(field.split(":")[1]).put("field", field.split(":")[0]));
                    }
                }
            }
        }
        return t;
    }

    ArrayNode typed(String type, String value) throws Exception {
        types.set(type, type(type));
        return JSON.createArrayNode().add(type).add(JSON.readTree(value));
    }

    void defineRecords(String name, List<String> parts) throws Exception {
        ObjectNode base = JSON.createObjectNode().put("topic", "s.public.t");
        List<ObjectNode> made = new ArrayList<>();
        String valueType = null;
        for (String part : parts) {
            if (valueType != null) {
                made.add(base.deepCopy().set("value", typed(valueType, part)));
                continue;
            }
            String[] pair = part.split("=", 2), words = pair[1].split(" ", pair[0].equals("header") ? 3 : 2);
            switch (pair[0]) {
                case "topic" -> base.put("topic", pair[1]);
                case "key" -> base.set("key", typed(words[0], words[1]));
                case "header" -> base.withArray("headers").add(typed(words[1], words[2]).insert(0, words[0]));
                case "partition", "timestamp" -> base.put(pair[0], Long.parseLong(pair[1]));
                case "value" -> valueType = pair[1];
                default -> throw new IllegalArgumentException(part);
            }
        }
        if (made.isEmpty()) {
            made.add(base);
        }
        sets.put(name, new ArrayList<>());
        for (int i = 0; i < made.size(); i++) {
            String member = made.size() == 1 ? name : name + "." + (i + 1);
            records.set(member, made.get(i));
            sets.get(name).add(member);
        }
    }

    static Schema schema(JsonNode t) {
        SchemaBuilder b = switch (Schema.Type.valueOf(t.get("type").asText())) {
            case ARRAY -> SchemaBuilder.array(schema(t.get("elem")));
            case MAP -> SchemaBuilder.map(schema(t.get("key")), schema(t.get("elem")));
            default -> SchemaBuilder.type(Schema.Type.valueOf(t.get("type").asText()));
        };
        b.name(t.path("name").textValue()).doc(t.path("doc").textValue()).version((Integer) t.path("version").numberValue());
        t.path("params").forEach(p -> b.parameter(p.get(0).asText(), p.get(1).asText()));
        t.path("fields").forEach(f -> b.field(f.get("field").asText(), schema(f)));
        if (t.has("optional")) {
            b.optional();
        }
        return t.has("default") ? b.defaultValue(value(b, t.get("default"))).build() : b.build();
    }

    static Object value(Schema s, JsonNode v) {
        if (v.isNull()) {
            return null;
        }
        byte[] bytes = HexFormat.of().parseHex(v.path("hex").asText());
        return switch (Objects.toString(s.name())) {
            case Decimal.LOGICAL_NAME -> Decimal.toLogical(s, bytes);
            case Date.LOGICAL_NAME -> Date.toLogical(s, v.intValue());
            case Time.LOGICAL_NAME, Timestamp.LOGICAL_NAME -> new java.util.Date(v.longValue());
            default -> switch (s.type()) {
                case INT8 -> Byte.valueOf(v.asText());
                case INT16 -> Short.valueOf(v.asText());
                case INT32 -> Integer.valueOf(v.asText());
                case INT64 -> Long.valueOf(v.asText());
                case FLOAT32 -> Float.valueOf(v.asText());
                case FLOAT64 -> Double.valueOf(v.asText());
                case BOOLEAN -> v.booleanValue();
                case STRING -> v.asText();
                case BYTES -> ByteBuffer.wrap(bytes);
                case ARRAY, MAP, STRUCT -> collection(s, v);
            };
        };
    }

    static Object collection(Schema s, JsonNode v) {
        if (s.type() == Schema.Type.STRUCT) {
            Struct struct = new Struct(s);
            s.fields().forEach(f -> struct.put(f, value(f.schema(), v.get(f.index()))));
            return struct;
        }
        if (s.type() == Schema.Type.ARRAY) {
            List<Object> list = new ArrayList<>();
            v.forEach(item -> list.add(value(s.valueSchema(), item)));
            return list;
        }
        Map<Object, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < v.size(); i += 2) {
            map.put(value(s.keySchema(), v.get(i)), value(s.valueSchema(), v.get(i + 1)));
        }
        return map;
    }

    SchemaAndValue part(JsonNode list, int at) {
        if (list == null) {
            return SchemaAndValue.NULL;
        }
        Schema s = schema(types.get(list.get(at).asText()));
        return new SchemaAndValue(s, value(s, list.get(at + 1)));
    }

    SourceRecord record(String name) {
        JsonNode r = records.get(name);
        SchemaAndValue key = part(r.get("key"), 0), value = part(r.get("value"), 0);
        SourceRecord made = new SourceRecord(Map.of(), Map.of(), r.get("topic").asText(), r.has("partition") ? r.get("partition").intValue() : null,
                key.schema(), key.value(), value.schema(), value.value(), r.has("timestamp") ? r.get("timestamp").longValue() : null);
        r.path("headers").forEach(h -> made.headers().add(h.get(0).asText(), part(h, 1)));
        return made;
    }

    /** Returns what JsonConverter writes, with the schema's checksum in place of the schema. */
    String text(Schema s, Object v) {
        byte[] json = CONVERTER.fromConnectData("", s, v);
        if (json == null) {
            return "none";
        }
        String[] halves = new String(json, StandardCharsets.UTF_8).replaceAll("^\\{\"schema\":|}$", "").split(",\"payload\":", 2);
        CRC32 crc = new CRC32();
        crc.update(halves[0].getBytes(StandardCharsets.UTF_8));
        String id = String.format("<%08x>", crc.getValue());
        written.put(id, halves[0]);
        return id + halves[1];
    }

    List<String> describe(SourceRecord r) {
        StringBuilder headers = new StringBuilder("headers");
        for (Header h : r.headers()) {
            headers.append(" ").append(h.key()).append("=").append(text(h.schema(), h.value()));
        }
        return new ArrayList<>(List.of("topic " + r.topic(), "partition " + r.kafkaPartition(), "timestamp " + r.timestamp(),
                "key " + text(r.keySchema(), r.key()), "value " + text(r.valueSchema(), r.value()), headers.toString()));
    }

    void runCase(String line, String shortName, List<String> parts) throws Exception {
        String name = shortName.replaceFirst("^kafka", "org.apache.kafka.connect.transforms").replaceFirst("^debezium", "io.debezium.transforms");
        Map<String, String> config = new TreeMap<>();
        parts.subList(0, parts.size() - 1).forEach(p -> config.put(p.split("=", 2)[0], p.split("=", 2)[1]));
        ObjectNode c = cases.putObject(line).put("class", name).set("config", JSON.valueToTree(config));
        ObjectNode want = c.putObject("want");
        for (String set : parts.get(parts.size() - 1).split(" ")) {
            for (String member : sets.getOrDefault(set, List.of(set))) {
                want.put(member, outcome(name, config, member));
            }
        }
    }

    /** Each record gets a new transform, since some remember what they saw first. */
    @SuppressWarnings("unchecked")
    String outcome(String name, Map<String, String> config, String member) throws Exception {
        var transform = (Transformation<SourceRecord>) Class.forName(name).getConstructor().newInstance();
        ObjectNode settings = defaults.putObject(name);
        new TreeMap<>(transform.config().configKeys()).forEach((key, k) ->
                settings.put(key, k.hasDefault() && k.defaultValue != null ? ConfigDef.convertToString(k.defaultValue, k.type) : ""));
        List<String> before = describe(record(member));
        try {
            transform.configure(config);
        } catch (RuntimeException e) {
            return "refused";
        }
        try {
            SourceRecord out = transform.apply(record(member));
            if (out == null) {
                return "dropped";
            }
            List<String> after = describe(out);
            after.removeAll(before);
            return after.isEmpty() ? "unchanged" : String.join("; ", after);
        } catch (RuntimeException e) {
            return "failed";
        }
    }
}
