// @ts-check
// Turns ticks into Debezium's include and exclude lists.
import { isUnreadable, literal, matcher, quote, spelledName, split, without } from "./patterns.js";

/** @import { Draft } from "./draft.js" */

/** An empty include list admits everything. This one admits nothing, since every name has a dot. */
export const nothing = "none";

/**
 * Gives a table's name as the lists spell it, which on SQL Server lacks the database.
 * @param {Api.SourceTable} table
 */
export const listedName = ({ id, schema, name }) => (schema ? `${schema}.${name}` : id);

/** A Selection is the pair of lists for tables, or that for columns. */
export class Selection {
  #draft;
  #include;
  #exclude;
  #all;

  /**
   * @param {Draft} draft
   * @param {"table" | "column"} kind
   * @param {() => string[]} all gives every name that the database has
   */
  constructor(draft, kind, all) {
    this.#draft = draft;
    this.#include = `${kind}.include.list`;
    this.#exclude = `${kind}.exclude.list`;
    this.#all = all;
  }

  /** Whether a name that neither list has is admitted. */
  get isOpen() {
    return this.#draft.get(this.#include) === "";
  }

  /** The list that counts. */
  get key() {
    return this.isOpen ? this.#exclude : this.#include;
  }

  get #entries() {
    return split(this.#draft.get(this.key));
  }

  /** The entries whose matches are unknown here. While there is one, the list must not be rewritten. */
  get unreadable() {
    return this.#entries.filter(isUnreadable);
  }

  /** Gives the entries that are more than one name. */
  patterns() {
    const entries = this.#entries.filter((entry) => literal(entry) === undefined);
    const known = new Set(entries.length ? this.#all().map((name) => name.toLowerCase()) : []);
    return entries.filter((entry) => !known.has(spelledName(entry)?.toLowerCase() ?? ""));
  }

  /**
   * Gives the patterns that choose would replace with names.
   * @param {string[]} names
   * @param {boolean} wanted
   */
  patternsAgainst(names, wanted) {
    return wanted === this.isOpen ? this.patterns().filter((pattern) => names.some(matcher([pattern]))) : [];
  }

  /** Reports whether the include list has its names in another order than the database. */
  hasOwnOrder() {
    const places = new Map(this.#all().map((name, i) => [name.toLowerCase(), i]));
    const order = this.#entries.flatMap((entry) => places.get(spelledName(entry)?.toLowerCase() ?? "") ?? []);
    return !this.isOpen && order.some((place, i) => place < (order[i - 1] ?? 0));
  }

  /** @returns {(name: string) => boolean} */
  admits() {
    const { isOpen } = this;
    const isListed = matcher(this.#entries);
    return (name) => isListed(name) !== isOpen;
  }

  /**
   * @param {string[]} names
   * @param {boolean} wanted
   */
  choose(names, wanted) {
    const { isOpen } = this;
    const admits = this.admits();
    const changing = [...new Set(names)].filter((name) => admits(name) !== wanted);
    const patterns = this.#entries.filter((pattern) => pattern !== nothing);
    const next = wanted === isOpen ? without(patterns, changing, this.#all) : [...patterns, ...changing.map(quote)];
    this.#draft.set(this.key, next.join(",") || (isOpen ? "" : nothing));
  }

  /**
   * Says the same of today's names with the other list.
   * @param {boolean} open
   */
  setOpen(open) {
    const admits = this.admits();
    const list = [...new Set(this.#all())].filter((name) => admits(name) !== open).map(quote).join(",");
    this.#draft.set(this.#exclude, open ? list : "");
    this.#draft.set(this.#include, open ? "" : list || nothing);
  }
}
