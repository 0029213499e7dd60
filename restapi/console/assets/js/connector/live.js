// @ts-check
import { fill, h, patch, valueOf } from "../lib/dom.js";
import { count, moment, number } from "../lib/format.js";
import { button } from "../ui/controls.js";
import { card, empty, hint, notice, prose } from "../ui/parts.js";
import { adviceView } from "../ui/status.js";
import { changeView, keyText, operationBadge } from "./change.js";
import { follow } from "./follow.js";

/** @import { Subject } from "./page.js" */

/** Older transactions are dropped beyond so many changes, or so many characters of them. */
const [mostChanges, mostText] = [300, 8_000_000];

/** @param {Subject} subject */
export function liveTab(subject) {
  if (subject.monitor.overview?.row_data === false) {
    return card(null, empty("Row data is switched off", hint(prose("The worker has `rest.row.data=false`, so it shows no changes."))));
  }
  return new Feed(subject).element;
}

/** A Feed lists transactions as they arrive, and shows the newest change until the reader picks one. */
class Feed {
  #api;
  #query = { after: "", topic: "", source: "" };
  #isPaused = false;
  /** Newest first. @type {{element: Element, changes: number, text: number}[]} */
  #shown = [];
  #list = h("ol", { class: "feed", "aria-label": "Transactions" });
  #detail = h("div", { class: "change stack" });
  #panes = h("div", { class: "live", hidden: true }, this.#list, this.#detail);
  #blank = h("div");
  #switch = h("div", { class: "row" });
  #topics = h("select", { "aria-label": "Topic", onchange: (e) => this.#filter({ topic: valueOf(e) }) }, h("option", { value: "" }, "All topics"));
  #sources = h("select", { "aria-label": "Database", hidden: true, onchange: (e) => this.#filter({ source: valueOf(e) }) });
  #refresh;

  /** @param {Subject} subject */
  constructor({ api, signal }) {
    this.#api = api;
    const { status, refresh } = follow(signal, 1000, () => this.#fetch());
    const topics = follow(signal, 15_000, async () => this.#offer((await api.tables()).tables.flatMap((table) => table.topics)));
    this.#refresh = refresh;
    this.#topics.onfocus = topics.refresh;
    this.element = card(null, h("div", { class: "toolbar" }, h("div", { class: "row" }, this.#topics, this.#sources), this.#switch), status, this.#blank, this.#panes);
    this.#setPaused(false);
  }

  /** @param {string[]} topics */
  #offer(topics) {
    const offered = new Set([...this.#topics.options].map(({ value }) => value));
    for (const topic of new Set(topics)) if (!offered.has(topic)) this.#topics.append(h("option", { value: topic }, topic));
  }

  /** @param {{topic?: string, source?: string}} change */
  #filter(change) {
    this.#query = { ...this.#query, ...change, after: "" };
    this.#shown = [];
    fill(this.#list);
    this.#panes.hidden = true;
    this.#setPaused(false);
  }

  /** @param {boolean} isPaused */
  #setPaused(isPaused) {
    this.#isPaused = isPaused;
    patch(this.#switch,
      h("span", { class: isPaused ? "hint" : "hint pulse" }, isPaused ? "Held while you look" : "Following"),
      button(isPaused ? "Follow" : "Hold", () => this.#setPaused(!isPaused), { icon: isPaused ? "play" : "pause" }));
    if (!isPaused) this.#refresh();
  }

  async #fetch() {
    if (this.#isPaused) return;
    const query = this.#query;
    const answer = await this.#api.transactions(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
    if (query !== this.#query || this.#isPaused) return;
    if (answer.skipped && this.#shown.length > 0) this.#add(h("li", { class: "gap hint" }, "Others came between. They are all in Kafka."), 1, 0);
    query.after = answer.cursor;
    for (const transaction of answer.transactions) this.#add(this.#transaction(transaction), transaction.changes.length + 1, JSON.stringify(transaction).length);
    const newest = answer.transactions.flatMap(({ changes }) => changes.slice(0, 1)).at(-1);
    if (newest) this.#pick(newest, this.#list.querySelector("button"));

    this.#sources.hidden = answer.sources.length < 2;
    patch(this.#sources, answer.sources.map((source) => h("option", { value: source, selected: source === answer.source }, source)));
    this.#panes.hidden = this.#shown.length === 0;
    patch(this.#blank, answer.unavailable ? notice("info", adviceView(answer.unavailable))
      : this.#shown.length === 0 && empty("Waiting for a change", hint("Insert, update or delete a row. It shows here once Kafka has it.")));
  }

  /**
   * @param {Element} element
   * @param {number} changes
   * @param {number} text
   */
  #add(element, changes, text) {
    this.#list.prepend(element);
    this.#shown.unshift({ element, changes, text });
    /** @param {"changes" | "text"} what */
    const sum = (what) => this.#shown.reduce((n, one) => n + one[what], 0);
    while (this.#shown.length > 1 && (sum("changes") > mostChanges || sum("text") > mostText)) this.#shown.pop()?.element.remove();
  }

  /** @param {Api.Transaction} transaction */
  #transaction({ time, position, snapshot, change_count, changes, error }) {
    return h("li", {},
      h("div", { class: "spread hint", title: position }, h("span", {}, moment(time)), h("span", {}, snapshot ? `${count(change_count, "row")} read` : count(change_count, "change"))),
      changes.map((change) => {
        const onclick = () => {
          this.#setPaused(true);
          this.#pick(change, line);
        };
        const line = h("button", { type: "button", onclick }, operationBadge(change), h("span", { class: "name" }, change.table), h("code", { class: "hint" }, keyText(change)));
        return line;
      }),
      error ? notice("warning", error) : change_count > changes.length && hint(`And ${number(change_count - changes.length)} more`));
  }

  /**
   * @param {Api.Change} change
   * @param {Element | null} line
   */
  #pick(change, line) {
    this.#list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    line?.setAttribute("aria-current", "true");
    fill(this.#detail, changeView(change));
  }
}
