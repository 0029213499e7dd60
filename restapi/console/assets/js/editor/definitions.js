// @ts-check
import { quote } from "./patterns.js";

/** The settings of one connector class. */
export class Definitions {
  /** @type {Map<string, Api.Setting>} */
  #byName = new Map();
  /** @type {[RegExp, Api.Setting][]} */
  #families = [];

  /** @param {Api.Setting[]} all */
  constructor(all) {
    this.all = all;
    for (const setting of all) {
      if (setting.family) this.#families.push([new RegExp(`^${quote(setting.name).replace(/<[^>]+>/g, ".+")}$`), setting]);
      else this.#byName.set(setting.name, setting);
      for (const name of setting.old_names) if (!setting.family && !this.#byName.has(name)) this.#byName.set(name, setting);
    }
    const fixedLength = (/** @type {Api.Setting} */ setting) => setting.name.replace(/<[^>]+>/g, "").length;
    this.#families.sort(([, a], [, b]) => fixedLength(b) - fixedLength(a));
  }

  /**
   * Finds a key's definition, or else that of its most specific family.
   * @param {string} key
   */
  of(key) {
    return this.#byName.get(key) ?? this.#families.find(([pattern]) => pattern.test(key))?.[1];
  }

  /**
   * Gives today's name for a key that may be an old one.
   * @param {string} key
   */
  canonical(key) {
    return this.#byName.get(key)?.name ?? key;
  }

  /** @param {string} key */
  oldNames(key) {
    return this.#byName.get(key)?.old_names ?? [];
  }

  /**
   * Reports whether a setting has an effect in this class.
   * @param {string} key
   */
  supports(key) {
    return this.of(key)?.support === "supported";
  }
}
