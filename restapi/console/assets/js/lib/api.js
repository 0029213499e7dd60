// @ts-check
// The routes that the console calls. Each that gives a configuration asks for masks, so no stored password reaches the page.
import { call } from "./http.js";

/** @type {() => Promise<Api.Overview>} */
export const overview = () => call("GET", "overview", { timeout: 15_000 });

/** @type {() => Promise<Api.Kafka>} */
export const kafka = () => call("GET", "kafka");

/** @type {() => Promise<Api.Plugin[]>} */
export const plugins = () => call("GET", "connector-plugins");

/** @type {(className: string) => Promise<Api.PluginSettings>} */
export const settings = (className) => call("GET", `connector-plugins/${encodeURIComponent(className)}/settings`);

/** @type {(config: Api.Config) => Promise<Api.Report>} */
export const validate = (config) => call("PUT", "validation", { body: config, exact: true });

/** @type {(config: Api.Config) => Promise<Api.Listing>} */
export const listTables = (config) => call("PUT", "validation/tables", { body: config });

/** @type {(config: Api.Config) => Promise<Api.KafkaTest>} */
export const testKafka = (config) => call("PUT", "validation/kafka", { body: config });

/** @type {(name: string, config: Api.Config) => Promise<unknown>} */
export const create = (name, config) => call("POST", "connectors?mask=true", { body: { name, config } });

/**
 * A browser takes "." and ".." in a path for folders, however they are escaped, and would call another route.
 * @param {string} name
 */
export const isAddressable = (name) => name !== "." && name !== "..";

/** The routes of one connector. */
export class ConnectorApi {
  #path;

  /** @param {string} name */
  constructor(name) {
    if (!isAddressable(name)) throw new Error(`A browser cannot address a connector that is named "${name}". Use the REST API.`);
    this.#path = `connectors/${encodeURIComponent(name)}`;
  }

  /** @type {() => Promise<Api.Config>} */
  config = () => call("GET", `${this.#path}/config?mask=true`);

  /** @type {(config: Api.Config) => Promise<unknown>} */
  save = (config) => call("PUT", `${this.#path}/config?mask=true`, { body: config });

  /** @type {(verb: "pause" | "resume" | "stop") => Promise<unknown>} */
  order = (verb) => call("PUT", `${this.#path}/${verb}`);

  /** @type {(which: {onlyFailed: boolean}) => Promise<unknown>} */
  restart = ({ onlyFailed }) => call("POST", `${this.#path}/restart?includeTasks=true&onlyFailed=${onlyFailed}`);

  /** @type {() => Promise<Api.Remains>} */
  remains = () => call("GET", `${this.#path}/remains`);

  /** @type {() => Promise<unknown>} */
  remove = () => call("DELETE", this.#path);

  /** @type {() => Promise<Api.Purged>} */
  purge = () => call("DELETE", `${this.#path}?purge=true`);

  /** @type {() => Promise<Api.Tables>} */
  tables = () => call("GET", `${this.#path}/tables`);

  /** @type {() => Promise<Record<string, {topics: string[]}>>} */
  topics = () => call("GET", `${this.#path}/topics`);

  /** @type {() => Promise<Api.Snapshots>} */
  snapshots = () => call("GET", `${this.#path}/snapshot`);

  /** @type {(query: URLSearchParams) => Promise<Api.Transactions>} */
  transactions = (query) => call("GET", `${this.#path}/transactions?${query}`);

  /** @type {() => Promise<Api.Ddl>} */
  ddl = () => call("GET", `${this.#path}/ddl?limit=500`);

  /** @type {() => Promise<Api.Offsets>} */
  offsets = () => call("GET", `${this.#path}/offsets`, { exact: true });

  /** @type {(offsets: Json) => Promise<unknown>} */
  setOffsets = (offsets) => call("PATCH", `${this.#path}/offsets`, { body: offsets });

  /** @type {() => Promise<unknown>} */
  resetOffsets = () => call("DELETE", `${this.#path}/offsets`);

  /** @type {() => Promise<{reloads: Api.Reload[]}>} */
  reloads = () => call("GET", `${this.#path}/reloads`);

  /** @type {(request: {tables: string[], where: string, blocking: boolean}) => Promise<unknown>} */
  reload = (request) => call("POST", `${this.#path}/reloads`, { body: request });

  /** @type {(verb: "pause" | "resume") => Promise<unknown>} */
  orderReloads = (verb) => call("PUT", `${this.#path}/reloads/${verb}`);

  /** @type {(table: string) => Promise<unknown>} */
  stopReload = (table) => call("DELETE", `${this.#path}/reloads?${new URLSearchParams({ table })}`);

  /** @type {() => Promise<Api.Verification>} */
  verification = () => call("GET", `${this.#path}/verify`, { exact: true });

  /** @type {(request: {tables?: string[], repair?: boolean}) => Promise<Api.Verification>} */
  verify = (request) => call("POST", `${this.#path}/verify`, { body: request, exact: true });

  /** @type {() => Promise<unknown>} */
  cancelVerification = () => call("DELETE", `${this.#path}/verify`);
}
