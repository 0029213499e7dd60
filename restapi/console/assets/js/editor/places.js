// @ts-check
// Says which step of the editor has a setting or a finding.
import { isFilter, ruleOf } from "./ruleset.js";

/** @import { Draft } from "./draft.js" */
/** @typedef {"source" | "database" | "kafka" | "tables" | "filter" | "rules" | "parameters" | "review"} StepId */

export const listKeys = ["database", "schema", "table", "column"].flatMap((kind) => [`${kind}.include.list`, `${kind}.exclude.list`]);

/**
 * Gives the labels of the settings that reach a source. A plugin's are those that it requires.
 * @param {Draft} draft
 */
export function loginLabels({ source, definitions }) {
  if (Object.keys(source.login).length) return source.login;
  return Object.fromEntries(definitions.all.filter(({ name, required }) => required && name !== "name" && name !== "connector.class").map(({ name }) => [name, ""]));
}

/**
 * @param {Draft} draft
 * @param {string} setting
 * @returns {StepId}
 */
export function placeOfSetting(draft, setting) {
  const key = draft.definitions.canonical(setting);
  if (key === "connector.class") return "source";
  if (key === "name" || Object.hasOwn(loginLabels(draft), key) || Object.hasOwn(draft.source.tls, key)) return "database";
  if (!draft.source.hasTables) return "parameters";
  if (listKeys.includes(key) && draft.definitions.supports(key)) return "tables";
  if (key === "skipped.operations" || isFilter(draft, key)) return "filter";
  return ruleOf(key) === undefined ? "parameters" : "rules";
}

/**
 * Reports whether a finding is about a setting of the connector, and not one of the worker.
 * @param {Draft} draft
 * @param {Api.Finding} finding
 */
export function hasField(draft, { setting }) {
  return setting !== undefined && (draft.has(setting) || draft.definitions.of(setting) !== undefined);
}

/**
 * @param {Draft} draft
 * @param {Api.Finding} finding
 * @returns {StepId}
 */
export function placeOfFinding(draft, finding) {
  if (finding.setting && hasField(draft, finding)) return placeOfSetting(draft, finding.setting);
  if (/^(kafka|broker)-/.test(finding.code)) return "kafka";
  if (finding.table) return "tables";
  return /^(database|server-setting|right)/.test(finding.code) ? "database" : "review";
}
