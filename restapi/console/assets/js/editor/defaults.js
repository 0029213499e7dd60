// @ts-check
// What a new connector starts with, where the default of Kafka Connect or Debezium would trip a newcomer.

/** @param {string} name */
const identifier = (name) => `spoor_${name.toLowerCase().replace(/[^a-z0-9]+/g, "_")}`.slice(0, 63);

/**
 * Gives the settings that follow a new connector's name until they are changed.
 * @param {string} name
 * @returns {[string, string][]}
 */
export function namedAfter(name) {
  return [
    ["topic.prefix", name.replace(/[^\w.-]+/g, "-").replace(/^-+|-+$/g, "")],
    ["slot.name", name && identifier(name)],
    ["publication.name", name && identifier(name)],
  ];
}

/** Lets the brokers decide. */
export const topicCreation = { "topic.creation.default.partitions": "-1", "topic.creation.default.replication.factor": "-1" };

/**
 * A connector takes those of them that its class has.
 * @param {Api.Kafka} kafka
 * @returns {[string, string][]}
 */
export function startingSettings(kafka) {
  return Object.entries({
    "publication.autocreate.mode": "filtered", // the default would make updates of every keyless table fail
    "database.server.id": String(100_000 + Math.floor(Math.random() * 2_000_000_000)),
    "ddl.events": "true",
    "reload.new.tables": "true",
    ...(kafka.creates_topics && topicCreation),
  });
}
