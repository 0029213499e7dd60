"""Reads records with Confluent's deserializer, and writes them as JsonConverter would."""

import base64
import datetime
import decimal
import json
import math
import sys

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
MILLISECOND = datetime.timedelta(milliseconds=1)


def plain(v: object) -> object:
    if isinstance(v, dict):
        return {key: plain(item) for key, item in v.items()}
    if isinstance(v, list):
        return [plain(item) for item in v]
    if isinstance(v, bytes):
        return base64.b64encode(v).decode()
    if isinstance(v, decimal.Decimal):
        return {"decimal": str(v)}
    if isinstance(v, datetime.datetime):
        return (v - EPOCH) // MILLISECOND
    if isinstance(v, datetime.date):
        return (v - EPOCH.date()).days
    if isinstance(v, datetime.time):
        return plain(datetime.datetime.combine(EPOCH, v, datetime.timezone.utc))
    if isinstance(v, float) and not math.isfinite(v):
        return json.dumps(v)
    return v


read = AvroDeserializer(SchemaRegistryClient({"url": sys.argv[1]}))
context = SerializationContext("topic", MessageField.VALUE)
json.dump([plain(read(base64.b64decode(record), context)) for record in json.load(sys.stdin)], sys.stdout)
