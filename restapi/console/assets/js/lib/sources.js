// @ts-check
// What the console knows of each kind of source beyond the definitions of its settings.

/**
 * @typedef {object} Source
 * @property {string} name
 * @property {string} mark two letters for its icon
 * @property {string} about
 * @property {boolean} hasTables
 * @property {Record<string, string>} login the labels of the settings that reach it
 * @property {Record<string, string>} tls
 * @property {Record<string, string>} own the labels of its main parameters
 */

const server = { "database.hostname": "Host", "database.port": "Port", "database.user": "User", "database.password": "Password" };

const binlog = {
  hasTables: true,
  login: server,
  tls: { "database.ssl.mode": "TLS", "database.ssl.truststore": "Trust store", "database.ssl.truststore.password": "Trust store password" },
  own: { "database.server.id": "Server id" },
};

/** @type {Record<string, Source>} */
const byClass = {
  Postgres: {
    name: "PostgreSQL",
    mark: "Pg",
    about: "Reads the write-ahead log. The server needs wal_level=logical.",
    hasTables: true,
    login: { ...server, "database.dbname": "Database" },
    tls: { "database.sslmode": "TLS", "database.sslrootcert": "Authority's certificate" },
    own: { "slot.name": "Replication slot", "publication.name": "Publication", "publication.autocreate.mode": "Create the publication" },
  },
  MySql: { ...binlog, name: "MySQL", mark: "My", about: "Reads the binlog, which must be in row format." },
  MariaDb: { ...binlog, name: "MariaDB", mark: "Ma", about: "Reads the binlog, which must be on and in row format." },
  SqlServer: {
    name: "SQL Server",
    mark: "MS",
    about: "Reads the change tables. CDC must be on for each table.",
    hasTables: true,
    login: { ...server, "database.names": "Databases" },
    tls: { "driver.encrypt": "TLS", "driver.trustServerCertificate": "Trust any certificate", "driver.trustStore": "Trust store" },
    own: {},
  },
  Replicator: {
    name: "Another Kafka",
    mark: "Ka",
    about: "Copies topics, and their schemas, from another cluster.",
    hasTables: false,
    login: { "source.cluster.bootstrap.servers": "Brokers to copy from", topics: "Topics", "topics.regex": "Pattern for topics" },
    tls: {},
    own: { "topic.rename.format": "Name of a copy" },
  },
};

const known = new Map(Object.entries(byClass));

/**
 * A class may come with or without its package and its ending.
 * @param {string} className
 */
export const shortClass = (className) => className.trim().replace(/^.*\./, "").replace(/Connector$/, "");

/**
 * @param {string} className
 * @returns {Source}
 */
export function sourceOf(className) {
  const name = shortClass(className);
  return known.get(name) ?? { name, mark: name.slice(0, 2), about: className, hasTables: false, login: {}, tls: {}, own: {} };
}

/**
 * Orders classes as they are offered, with those of plugins last.
 * @param {string} className
 */
export const rankOf = (className) => [...known.keys(), shortClass(className)].indexOf(shortClass(className));
