// @ts-check
import * as api from "../lib/api.js";
import { sourceOf } from "../lib/sources.js";
import { namedAfter, startingSettings } from "./defaults.js";
import { Definitions } from "./definitions.js";
import { mask, mustHide } from "./secrets.js";

const classKey = "connector.class";

/** A Draft is the configuration that is being edited. Every step reads and writes it, and keeps no copy. */
export class Draft {
  /** @type {Map<string, string>} */
  #config = new Map();
  #saved = "";
  /** A pasted configuration may rely on a default, such as the slot's name, so nothing follows its name. */
  #isPasted = false;
  definitions = new Definitions([]);
  /** The settings as they were saved. @type {Map<string, string>} */
  #savedConfig = new Map();
  /** The patterns of the captured tables, as last listed. @type {Set<string> | undefined} */
  captured;
  onChange = () => {};

  /**
   * @param {Api.Kafka} kafka
   * @param {string} [storedName] that of the connector, if it exists
   */
  constructor(kafka, storedName) {
    this.kafka = kafka;
    this.storedName = storedName;
    this.markSaved();
  }

  get className() {
    return this.get(classKey);
  }

  get source() {
    return sourceOf(this.className);
  }

  /**
   * Gives the key under which a setting is kept, which is an old name if it came with one.
   * @param {string} key
   */
  #spelling(key) {
    if (this.#config.has(key)) return key;
    return this.definitions.oldNames(key).find((old) => this.#config.has(old)) ?? key;
  }

  /** @param {string} key */
  get(key) {
    return this.#config.get(this.#spelling(key)) ?? "";
  }

  /**
   * Gives the value that counts, which may be the default.
   * @param {string} key
   */
  effective(key) {
    return this.#config.get(this.#spelling(key)) ?? this.definitions.of(key)?.default ?? "";
  }

  /**
   * Is effective for the settings as they were saved.
   * @param {string} key
   */
  saved(key) {
    const spelling = [key, ...this.definitions.oldNames(key)].find((one) => this.#savedConfig.has(one));
    return this.#savedConfig.get(spelling ?? key) ?? this.definitions.of(key)?.default ?? "";
  }

  /** @param {string} key */
  has(key) {
    return this.#config.has(this.#spelling(key));
  }

  keys() {
    return [...this.#config.keys()];
  }

  /**
   * An empty value removes the setting.
   * @param {string} key
   * @param {string} value
   */
  set(key, value) {
    if (key === "name") this.#followName(value);
    this.#store(key, value);
    this.onChange();
  }

  /**
   * Is set, but stores an empty value too.
   * @param {string} key
   * @param {string} value
   */
  put(key, value) {
    this.#config.set(this.#spelling(key), value);
    this.onChange();
  }

  /**
   * @param {string} key
   * @param {string} value
   */
  #store(key, value) {
    if (value === "") this.#config.delete(this.#spelling(key));
    else this.#config.set(this.#spelling(key), value);
  }

  /** @param {string} name */
  #followName(name) {
    if (this.#isPasted) return;
    const before = new Map(namedAfter(this.get("name")));
    for (const [key, value] of namedAfter(name)) {
      if (this.definitions.supports(key) && this.get(key) === before.get(key)) this.#store(key, value);
    }
  }

  /**
   * Starts afresh with a class, and keeps only the name.
   * @param {string} className
   */
  async begin(className) {
    const name = this.get("name");
    this.definitions = new Definitions((await api.settings(className)).settings);
    this.#config = new Map([[classKey, className], ...startingSettings(this.kafka).filter(([key]) => this.definitions.supports(key))]);
    this.#isPasted = false;
    this.set("name", name);
  }

  /**
   * Takes a whole configuration as it is. A mask in it leaves that secret as the draft has it.
   * @param {Api.Config} config
   */
  async adopt(config) {
    this.definitions = new Definitions((await api.settings(config[classKey] ?? "")).settings);
    this.#config = new Map(Object.entries(config).map(([key, value]) => [key, value === mask ? this.get(key) || mask : value]));
    this.#isPasted = true;
    if (this.storedName !== undefined) this.#config.set("name", this.storedName);
    this.onChange();
  }

  /** @returns {Api.Config} */
  toConfig() {
    return Object.fromEntries(this.#config);
  }

  /** Gives the body that would create the connector, with masks for its secrets. */
  toShown() {
    const keys = this.keys().filter((key) => key !== "name").sort((a, b) => Number(b === classKey) - Number(a === classKey) || a.localeCompare(b));
    const config = Object.fromEntries(keys.map((key) => [key, this.hides(key) ? mask : this.get(key)]));
    return { name: this.get("name"), config };
  }

  /** @param {string} key */
  hides(key) {
    return mustHide(key, this.get(key), this.definitions.of(key));
  }

  /**
   * Gives a text that changes when the settings do.
   * @param {(key: string) => boolean} [counts]
   */
  fingerprint(counts = () => true) {
    return JSON.stringify(this.keys().filter(counts).sort().map((key) => [key, this.get(key)]));
  }

  markSaved() {
    this.#savedConfig = new Map(this.#config);
    this.#saved = this.fingerprint();
  }

  get isChanged() {
    return this.#saved !== this.fingerprint();
  }
}
