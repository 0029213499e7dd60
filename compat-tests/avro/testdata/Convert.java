import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.utils.converter.avro.AvroData;
import io.apicurio.registry.utils.converter.avro.AvroDataConfig;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.SchemaAndValue;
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
            // A converter remembers schemas that are equal but for the order of their parameters.
            AvroData avro = new AvroData(new AvroDataConfig(Map.of("connect.meta.data", !given.get("Bare").asBoolean())));
            org.apache.avro.Schema schema = avro.fromConnectSchema(record.schema());
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            BinaryEncoder encoder = EncoderFactory.get().directBinaryEncoder(bytes, null);
            new GenericDatumWriter<Object>(schema).write(avro.fromConnectData(record.schema(), record.value()), encoder);
            results.add(Map.of("Schema", schema.toString(), "Datum", bytes.toByteArray()));
        }
        mapper.writeValue(new File(args[1]), results);
    }
}
