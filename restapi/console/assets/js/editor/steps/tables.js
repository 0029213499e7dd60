// @ts-check
import { h, patch } from "../../lib/dom.js";
import { count, number } from "../../lib/format.js";
import { button, checkbox } from "../../ui/controls.js";
import { dialog } from "../../ui/dialog.js";
import { List } from "../../ui/list.js";
import { badge, card, hint } from "../../ui/parts.js";
import { isError } from "../checks.js";
import { field } from "../field.js";
import { findingList } from "../findings.js";
import { isUnreadable, matcher, split } from "../patterns.js";
import { listKeys } from "../places.js";
import { ruleAgainst, ruleKey, rulesByTable } from "../ruleset.js";
import { listedName, Selection } from "../selection.js";
import { laterTables, lossOfOrder, lossOfPatterns, unreadableNotice } from "./listwords.js";
import { unlisted } from "./unlisted.js";

/** @import { Editor } from "../steps.js" */

/**
 * @param {Editor} editor
 * @param {string} [focus] a setting, or a table to open
 */
export async function tablesStep(editor, focus) {
  const listing = await editor.checks.listing();
  const picker = new Picker(editor, listing.tables);
  if (listing.tables.some(({ id }) => id === focus)) picker.reveal(focus ?? "");
  return [unlisted(editor, listing) ?? picker.element, picker.patterns];
}

/** @type {(table: Api.SourceTable, column: {name: string}) => string} */
const columnName = (table, column) => `${listedName(table)}.${column.name}`;

class Picker {
  /** The tables whose columns are shown. @type {Set<string>} */
  #opened = new Set();
  #tools = h("div", { class: "row" });
  #locks = h("div", { class: "stack" });
  #later = h("div", { class: "switch" });
  #fields = h("div", { class: "stack" });
  #editor;
  #all;
  #tables;
  #columns;
  #list;
  #view;

  /**
   * @param {Editor} editor
   * @param {Api.SourceTable[]} all
   */
  constructor(editor, all) {
    const { draft, checks } = editor;
    this.#editor = editor;
    this.#all = all;
    this.#tables = new Selection(draft, "table", () => all.map(listedName));
    this.#columns = new Selection(draft, "column", () => all.flatMap((table) => table.columns.map((column) => columnName(table, column))));
    this.#view = this.#look();
    this.#list = new List({
      noun: "tables",
      columns: [["Table"], ["Key", "wide-only"], ["Columns", "end"]],
      text: (/** @type {Api.SourceTable} */ table) => table.id,
      draw: (table) => this.#rows(table),
      tools: this.#tools,
    });
    this.element = card(null, this.#locks, this.#list.element, this.#later);
    const hasFinding = checks.findings.some(({ setting }) => listKeys.includes(draft.definitions.canonical(setting ?? "")));
    this.patterns = h("details", { class: "card", open: hasFinding }, h("summary", {}, "The same as patterns"), this.#fields);
    this.#draw();
  }

  /** @param {string} id */
  reveal(id) {
    this.#opened.add(id);
    this.#list.search(id);
  }

  /** Compiles the lists once for all rows. */
  #look() {
    const { draft, checks } = this.#editor;
    const [admitsTable, rulesOf] = [this.#tables.admits(), rulesByTable(draft)];
    const outerLists = listKeys.filter((key) => /^(database|schema)\./.test(key) && draft.get(key) && draft.definitions.supports(key))
      .map((key) => ({ key, matches: matcher(split(draft.get(key))), unreadable: split(draft.get(key)).filter(isUnreadable) }));
    const unreadable = [...outerLists.flatMap((list) => list.unreadable), ...this.#tables.unreadable];
    const isLocked = unreadable.length > 0;
    /** @param {Api.SourceTable} table */
    const barredBy = (table) =>
      outerLists.find(({ key, matches }) => matches((key.startsWith("schema") ? table.schema : table.database) ?? "") === key.includes("exclude"))?.key ??
      rulesOf(table).map((rule) => ruleKey(rule, "exclude")).find((key) => draft.get(key).trim().toLowerCase() === "true");
    return {
      unreadable,
      isLocked,
      areColumnsLocked: this.#columns.unreadable.length > 0,
      barredBy: isLocked ? () => undefined : barredBy,
      rulesOf,
      isChosen: (/** @type {Api.SourceTable} */ table) => (isLocked ? table.captured : admitsTable(listedName(table)) && !barredBy(table)),
      admitsColumn: this.#columns.admits(),
      findings: Map.groupBy(checks.findings, ({ table }) => table),
    };
  }

  #draw() {
    this.#drawTicks();
    const { draft, refresh } = this.#editor;
    const keys = listKeys.filter((key) => draft.definitions.supports(key));
    this.#fields.replaceChildren(h("div", { class: "fields" }, keys.map((key) => field(draft, key, { onCommit: () => this.#drawTicks() }))));
    refresh();
  }

  #drawTicks() {
    this.#view = this.#look();
    this.#list.show(this.#all);
    const chosen = this.#all.filter(this.#view.isChosen).length;
    const { unreadable, isLocked: disabled, areColumnsLocked } = this.#view;
    this.#locks.hidden = !disabled && !areColumnsLocked;
    patch(this.#locks,
      unreadableNotice(unreadable, "the ticks of tables are disabled, and show what the worker chose when this step was opened"),
      unreadableNotice(this.#columns.unreadable, "the ticks of columns are disabled, and only Validate shows which are published"));
    patch(this.#tools,
      h("span", { class: "hint", role: "status" }, `${number(chosen)} of ${count(this.#all.length, "table")}`),
      button("All", () => this.#choose(this.#list.matching(), true), { label: "Tick all that are listed", disabled }),
      button("None", () => this.#choose(this.#list.matching(), false), { label: "Untick all that are listed", disabled }));
    const { draft } = this.#editor;
    const { isOpen } = this.#tables;
    patch(this.#later,
      checkbox("Also publish tables that are created later", isOpen,
        (open) => this.#change([lossOfPatterns(this.#tables, this.#tables.patterns()), lossOfOrder(this.#tables)], () => this.#tables.setOpen(open)), { disabled }),
      laterTables(this.#tables),
      isOpen && draft.effective("publication.autocreate.mode") === "filtered" && hint("Such a table joins the publication when the connector is restarted. Reload it then, for its earlier rows."),
      draft.storedName !== undefined && draft.effective("reload.new.tables") !== "true" && hint("A table that you tick now is published from its next change. Reload it for its earlier rows."));
  }

  /**
   * @param {Api.SourceTable[]} tables
   * @param {boolean} wanted
   */
  #choose(tables, wanted) {
    const [selection, names] = [this.#tables, tables.map(listedName)];
    const isNone = !wanted && tables.length === this.#all.length && tables.length > 1;
    return this.#change([lossOfPatterns(selection, isNone ? selection.patterns() : selection.patternsAgainst(names, wanted))], () => {
      if (isNone) selection.setOpen(false);
      selection.choose(names, wanted);
    });
  }

  /**
   * Changes the lists, and asks first if that loses something.
   * @param {(HTMLElement | false)[]} losses
   * @param {() => void} action
   */
  async #change(losses, action) {
    if (losses.some(Boolean)) await dialog("Rewrite the list?", losses, { verb: "Rewrite", danger: true, action });
    else action();
    this.#draw();
  }

  /** @param {Api.SourceTable} table */
  #rows(table) {
    const { isChosen, barredBy, admitsColumn, rulesOf, findings } = this.#view;
    const [isOpen, barred, rules, found] = [this.#opened.has(table.id), barredBy(table), rulesOf(table), findings.get(table.id) ?? []];
    const columns = table.columns.map((column) => {
      const rule = ruleAgainst(this.#editor.draft, rules, column.name);
      return { ...column, rule, isChosen: !rule && admitsColumn(columnName(table, column)) };
    });
    const toggle = () => {
      if (!this.#opened.delete(table.id)) this.#opened.add(table.id);
      this.#list.draw();
    };
    const chosen = columns.filter((column) => column.isChosen).length;
    return [
      h("tr", { "data-key": table.id },
        h("td", {}, h("div", { class: "row" },
          checkbox(h("span", { class: "name" }, table.id), isChosen(table), (wanted) => this.#choose([table], wanted), { disabled: barred !== undefined || this.#view.isLocked }),
          barred && badge("neutral", `Left out by ${barred}`),
          found.length > 0 && badge(found.some(isError) ? "error" : "warning", count(found.length, "finding")))),
        h("td", { class: "wide-only" }, table.key.length ? h("code", {}, table.key.join(", ")) : h("span", { class: "hint" }, "None")),
        h("td", { class: "end" }, h("button", { type: "button", class: "quiet fold", "aria-expanded": String(isOpen), "aria-label": `Columns of ${table.id}`, onclick: toggle },
          this.#view.areColumnsLocked ? `? of ${columns.length}` : chosen === columns.length ? `All ${chosen}` : `${chosen} of ${columns.length}`))),
      isOpen && h("tr", { class: "detail", "data-key": `columns of ${table.id}` }, h("td", { colspan: 3 }, h("div", { class: "stack" },
        h("div", { class: "columns" }, columns.map((column) => this.#column(table, column))),
        columns.some((column) => !column.isChosen && table.key.includes(column.name)) && hint("A key keeps its columns, also those that rows leave out."),
        findingList(found)))),
    ];
  }

  /**
   * @param {Api.SourceTable} table
   * @param {{name: string, type: string, isChosen: boolean, rule?: string}} column
   */
  #column(table, column) {
    const text = [h("span", { class: "name" }, column.name), " ", h("span", { class: "hint" }, column.rule ? `left out by rule ${column.rule}` : column.type)];
    return checkbox(text, column.isChosen, (wanted) => {
      const [selection, names] = [this.#columns, [columnName(table, column)]];
      return this.#change([lossOfPatterns(selection, selection.patternsAgainst(names, wanted))], () => selection.choose(names, wanted));
    }, { label: `${column.name} of ${table.id}`, disabled: column.rule !== undefined || this.#view.areColumnsLocked });
  }
}
