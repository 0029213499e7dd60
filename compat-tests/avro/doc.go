// Package avro tests the Avro converters on the real broker and PostgreSQL. The
// registry is a stand-in: franz-go's srfake, behind a check of each request against
// Confluent's published API, and of each new version for backward compatibility.
//
// Under the build tag large, schemas and bytes are compared with those of Apicurio's
// AvroData, and Confluent's Python client reads the records.
package avro
