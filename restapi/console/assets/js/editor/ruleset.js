// @ts-check
// The rules of a draft, which are its settings rules.NAME.*.
import { literal, matcher, split } from "./patterns.js";
import { listedName } from "./selection.js";

/** @import { Draft } from "./draft.js" */

/** @type {(rule: string, option: string) => string} */
export const ruleKey = (rule, option) => `rules.${rule}.${option}`;

/** @param {string} key */
export const ruleOf = (key) => /^rules\.([^.]+)\./.exec(key)?.[1];

/** @param {Draft} draft */
export const ruleNames = (draft) => [...new Set(draft.keys().flatMap((key) => ruleOf(key) ?? []))];

/**
 * Gives the options that a rule sets, beside its tables.
 * @param {Draft} draft
 * @param {string} rule
 */
export function optionsOf(draft, rule) {
  return draft.keys().filter((key) => ruleOf(key) === rule).map((key) => key.slice(ruleKey(rule, "").length)).filter((option) => option !== "tables");
}

/**
 * Gives the table of a rule that is for just one.
 * @param {Draft} draft
 * @param {string} rule
 */
export const soleTable = (draft, rule) => literal(draft.get(ruleKey(rule, "tables"))) || undefined;

/** @type {(draft: Draft, pattern: string) => string | undefined} */
const firstRuleFor = (draft, pattern) => ruleNames(draft).find((rule) => draft.get(ruleKey(rule, "tables")) === pattern);

/**
 * Reports whether a rule is the own one of a captured table. Until the tables are listed, that is a guess.
 * @param {Draft} draft
 * @param {string} rule
 */
export function isOwnRule(draft, rule) {
  const pattern = draft.get(ruleKey(rule, "tables"));
  return (draft.captured?.has(pattern) ?? soleTable(draft, rule) !== undefined) && firstRuleFor(draft, pattern) === rule;
}

/**
 * Reports whether a setting belongs to the Data filter and not to the Rules.
 * @param {Draft} draft
 * @param {string} key
 */
export function isFilter(draft, key) {
  const rule = ruleOf(key);
  return rule !== undefined && [ruleKey(rule, "where"), ruleKey(rule, "skip")].includes(key) && isOwnRule(draft, rule);
}

/**
 * @param {Draft} draft
 * @param {string} stem
 */
export function freeRuleName(draft, stem) {
  const taken = new Set(ruleNames(draft));
  const plain = stem.replace(/[^\w-]+/g, "_");
  let name = plain;
  for (let n = 2; taken.has(name); n++) name = `${plain}_${n}`;
  return name;
}

/**
 * Gives the name of the rule that is for a table alone, which may not exist yet.
 * @param {Draft} draft
 * @param {Api.SourceTable} table
 */
export function ownRule(draft, table) {
  return firstRuleFor(draft, table.pattern) ?? freeRuleName(draft, literal(table.pattern) ?? table.id);
}

/**
 * Sets an option of a table's own rule, which exists only while it has one.
 * @param {Draft} draft
 * @param {Api.SourceTable} table
 * @param {string} option
 * @param {string} value
 */
export function setForTable(draft, table, option, value) {
  const rule = ownRule(draft, table);
  draft.set(ruleKey(rule, option), value);
  draft.set(ruleKey(rule, "tables"), optionsOf(draft, rule).length ? table.pattern : "");
}

/**
 * @param {Draft} draft
 * @param {string} rule
 * @returns {(table: Api.SourceTable) => boolean}
 */
export function appliesTo(draft, rule) {
  const matches = matcher(split(draft.get(ruleKey(rule, "tables"))));
  return (table) => matches(listedName(table)) || matches(table.id);
}

/**
 * @param {Draft} draft
 * @returns {(table: Api.SourceTable) => string[]} gives the rules that apply to a table
 */
export function rulesByTable(draft) {
  const rules = ruleNames(draft).map((name) => ({ name, applies: appliesTo(draft, name) }));
  return (table) => rules.filter(({ applies }) => applies(table)).map(({ name }) => name);
}

/**
 * Gives the first of some rules that leaves a column out.
 * @param {Draft} draft
 * @param {string[]} rules
 * @param {string} column
 */
export function ruleAgainst(draft, rules, column) {
  return rules.find((rule) => {
    const only = split(draft.get(ruleKey(rule, "columns.include")));
    return matcher(split(draft.get(ruleKey(rule, "columns.exclude"))))(column) || (only.length > 0 && !matcher(only)(column));
  });
}
