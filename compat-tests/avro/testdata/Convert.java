import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.utils.converter.avro.AvroData;
import io.apicurio.registry.utils.converter.avro.AvroDataConfig;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

/** Reads records of JsonConverter from one file, and writes their Avro schemas and bytes to another. */
public class Convert {
    public static void main(String[] args) throws Exception {
        ObjectMapper mapper = new ObjectMapper();
        JsonConverter json = new JsonConverter();
        json.configure(Map.of("replace.null.with.default", "false"), false);
        List<Map<String, Object>> results = new ArrayList<>();
        for (JsonNode given : mapper.readTree(new File(args[0]))) {
            SchemaAndValue record = json.toConnectData("topic", given.get("JSON").binaryValue());
            Object value = withOddFloats(record.value(), mapper.readTree(given.get("JSON").binaryValue()).get("payload"));
            // A converter remembers schemas that are equal but for the order of their parameters.
            AvroData avro = new AvroData(new AvroDataConfig(Map.of("connect.meta.data", !given.get("Bare").asBoolean())));
            org.apache.avro.Schema schema = avro.fromConnectSchema(record.schema());
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(bytes, null);
            new GenericDatumWriter<Object>(schema).write(avro.fromConnectData(record.schema(), value), encoder);
            results.add(Map.of("Schema", schema.toString(), "Datum", bytes.toByteArray()));
        }
        mapper.writeValue(new File(args[1]), results);
    }

    /** JsonConverter reads NaN, the infinities and a negative zero as 0. */
    static Object withOddFloats(Object value, JsonNode text) {
        if (value instanceof Struct struct) {
            for (Field field : struct.schema().fields()) {
                Object item = struct.getWithoutDefault(field.name());
                if (item != null) {
                    struct.put(field, withOddFloats(item, text.path(field.name())));
                }
            }
        } else if (value instanceof List<?> items) {
            return IntStream.range(0, items.size()).mapToObj(i -> withOddFloats(items.get(i), text.path(i))).toList();
        } else if (value instanceof Float f && f == 0) {
            return Float.valueOf(text.asText());
        } else if (value instanceof Double d && d == 0) {
            return Double.valueOf(text.asText());
        }
        return value;
    }
}
