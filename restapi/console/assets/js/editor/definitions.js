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
      else for (const name of [setting.name, ...setting.old_names]) this.#byName.set(name, setting);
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
   * Reports whether a setting has an effect in this class.
   * @param {string} key
   */
  supports(key) {
    return this.of(key)?.support === "supported";
  }
}
