// @ts-check
import { h, newId } from "../../lib/dom.js";
import { button } from "../../ui/controls.js";
import { card, hint, prose } from "../../ui/parts.js";
import { plainText } from "../field.js";
import { freeRuleName, isFilter, optionsOf, ownRule, ruleKey, ruleNames, ruleOf } from "../ruleset.js";
import { ruleCard } from "./rule.js";

/**
 * @param {import("../steps.js").Editor} editor
 * @param {string} [focus]
 */
export async function rulesStep(editor, focus) {
  const { draft, checks } = editor;
  const tables = (await checks.listing()).tables.filter(({ captured }) => captured);
  if (focus && isFilter(draft, focus)) return editor.go("filter", focus).then(() => []);
  /** @param {string} rule */
  const isOnlyFilter = (rule) => optionsOf(draft, rule).length > 0 && optionsOf(draft, rule).every((option) => isFilter(draft, ruleKey(rule, option)));
  const names = ruleNames(draft).filter((rule) => !isOnlyFilter(rule) || rule === ruleOf(focus ?? ""));
  const cards = new Map(names.map((rule) => [rule, ruleCard(editor, rule, tables, names.length <= 3 || rule === ruleOf(focus ?? ""))]));
  const all = h("div", { class: "stack" }, [...cards.values()]);

  function add() {
    const wanted = input.value.trim();
    if (!wanted) throw new Error("Name a table first, or give a pattern for several");
    const table = tables.find(({ id }) => id === wanted);
    const rule = table ? ownRule(draft, table) : freeRuleName(draft, "rule");
    draft.set(ruleKey(rule, "tables"), table?.pattern ?? wanted);
    const added = ruleCard(editor, rule, tables, true);
    cards.get(rule)?.remove();
    cards.set(rule, added);
    all.prepend(added);
    input.value = "";
    added.querySelector("input")?.focus();
  }

  const [id, listId] = [newId(), newId()];
  const adder = button("Add rule", add, { icon: "add" });
  const input = h("input", { ...plainText, id, type: "text", list: listId, placeholder: tables[0]?.id });
  input.addEventListener("keydown", (event) => event.key === "Enter" && adder.click());
  return [
    card(null, h("div", { class: "field" },
      h("label", { for: id }, "Table or pattern"),
      h("div", { class: "row" }, input, adder),
      h("datalist", { id: listId }, tables.map((table) => h("option", { value: table.id }))),
      hint(prose("A pattern such as `public.orders_(.*)` makes one rule for several tables. Every rule that matches a table applies.")))),
    all,
  ];
}
