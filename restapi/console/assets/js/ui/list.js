// @ts-check
import { h, patch, valueOf } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { button } from "./controls.js";

/** @import { Child } from "../lib/dom.js" */

const pageSize = 50;
/** So few need no search box. */
const fewRows = 10;

/**
 * A List is a table with a search box. It draws one page, however many rows it has.
 * @template Row
 */
export class List {
  /** @type {Row[]} */
  #rows = [];
  #query = "";
  #page = 0;
  #options;
  #search;
  #body = h("tbody");
  #pager = h("div", { class: "pager" });

  /**
   * @param {object} options
   * @param {string} options.noun what the rows are, in the plural
   * @param {([title: string, look?: string])[]} options.columns
   * @param {(row: Row) => string} options.text what the search looks at
   * @param {(row: Row) => Child} options.draw gives one <tr> or several
   * @param {boolean} [options.stacks] on a narrow screen each row becomes a block, with a label on each cell
   * @param {Child} [options.tools]
   * @param {() => void} [options.afterDraw]
   */
  constructor(options) {
    this.#options = options;
    const label = `Search ${options.noun}`;
    this.#search = h("input", { type: "search", placeholder: label, "aria-label": label, oninput: (e) => this.search(valueOf(e)) });
    const head = h("tr", {}, options.columns.map(([title, look]) => h("th", { scope: "col", class: look }, title)));
    this.element = h("div", { class: "list" },
      h("div", { class: "toolbar" }, this.#search, options.tools),
      h("div", { class: "scroll" }, h("table", { class: options.stacks && "stacks", "aria-label": options.noun }, h("thead", {}, head), this.#body)),
      this.#pager);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.#rows = rows;
    this.draw();
  }

  /** @param {string} query */
  search(query) {
    if (this.#search.value !== query) this.#search.value = query;
    this.#query = query.trim().toLowerCase();
    this.#page = 0;
    this.draw();
  }

  /** Returns the rows that the search leaves, on all pages. */
  matching() {
    return this.#query ? this.#rows.filter((row) => this.#options.text(row).toLowerCase().includes(this.#query)) : this.#rows;
  }

  draw() {
    const { noun, columns, draw, tools } = this.#options;
    const rows = this.matching();
    const last = Math.max(0, Math.ceil(rows.length / pageSize) - 1);
    this.#page = Math.min(this.#page, last);
    const from = this.#page * pageSize;
    const shown = rows.slice(from, from + pageSize);
    const none = h("tr", { "data-key": "" }, h("td", { colspan: columns.length, class: "none" }, this.#query ? `No ${noun} match` : `No ${noun}`));
    const fresh = h("tbody", {}, shown.length ? shown.map(draw) : none);
    for (const cell of fresh.querySelectorAll(":scope > tr > td:not([colspan]):not(:first-child)")) {
      const [title, look] = columns[/** @type {HTMLTableCellElement} */ (cell).cellIndex] ?? [];
      if (title && !look?.includes("unseen")) cell.setAttribute("data-label", title);
    }
    patch(this.#body, [...fresh.rows]);
    this.#search.hidden = !tools && !this.#query && this.#rows.length <= fewRows;

    /** @param {number} by */
    const turn = (by) => {
      this.#page += by;
      this.draw();
    };
    patch(this.#pager, last > 0 && [
      h("span", {}, `${number(from + 1)}–${number(from + shown.length)} of ${number(rows.length)}`),
      button("", () => turn(-1), { icon: "back", label: "Previous page", disabled: this.#page === 0 }),
      button("", () => turn(1), { icon: "next", label: "Next page", disabled: this.#page === last }),
    ]);
    this.#options.afterDraw?.();
  }
}
