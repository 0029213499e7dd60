// @ts-check
import { h, patch } from "../lib/dom.js";
import { capital, number } from "../lib/format.js";
import { codeBlock } from "../ui/code.js";
import { notice } from "../ui/parts.js";
import { isError } from "./checks.js";
import { hasField, placeOfFinding } from "./places.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Checks } from "./checks.js" */
/** @import { Draft } from "./draft.js" */

const fewest = 5;

/** @param {Api.Finding} finding */
function findingView({ severity, message, cure, sql }) {
  return notice(severity, h("p", {}, message), cure && h("p", { class: "cure" }, cure), sql && codeBlock(sql, "the SQL"));
}

/**
 * Shows the first few findings, and the rest on demand.
 * @param {Api.Finding[]} findings
 * @returns {Child}
 */
export function findingList(findings) {
  const rest = findings.slice(fewest);
  /** @param {Event} event */
  const showRest = (event) => /** @type {Element} */ (event.currentTarget).replaceWith(...rest.map(findingView));
  return [
    findings.slice(0, fewest).map(findingView),
    rest.length > 0 && h("button", { type: "button", class: "link", onclick: showRest }, `Show ${number(rest.length)} more`),
  ];
}

/**
 * Marks the place where a setting's findings go.
 * @param {string} key
 * @param {string} [id] by which its input is described
 */
export const findingsSlot = (key, id) => h("div", { class: "findings", "data-findings": key, id });

/**
 * Marks the place for those of a step's findings that have no field.
 * @param {import("./places.js").StepId} step
 */
export const placeSlot = (step) => h("div", { class: "findings", "data-findings": "", "data-step": step });

/**
 * Beside its field, a message need not begin with the setting's name.
 * @param {Api.Finding} finding
 */
function withoutKey(finding) {
  const lead = [`The '${finding.setting}' value is invalid: `, `${finding.setting}: `].find((one) => finding.message.startsWith(one));
  return { ...finding, message: finding.message.slice(lead?.length).replace(/^[a-z]+ /, capital) };
}

/**
 * Brings all those places up to date.
 * @param {Element} root
 * @param {Draft} draft
 * @param {Checks} checks
 */
export function fillSlots(root, draft, checks) {
  const byKey = Map.groupBy(checks.findings, (finding) => (hasField(draft, finding) ? draft.definitions.canonical(finding.setting ?? "") : ""));
  for (const slot of root.querySelectorAll("[data-findings]")) {
    const step = slot.getAttribute("data-step");
    const findings = (byKey.get(slot.getAttribute("data-findings") ?? "") ?? []).filter((finding) => !step || placeOfFinding(draft, finding) === step);
    patch(slot, findingList(findings.map(withoutKey)));
    const isStale = findings.some((finding) => checks.isStale(finding));
    slot.classList.toggle("stale", isStale);
    const input = slot.id && slot.parentElement?.querySelector(`[aria-describedby~="${slot.id}"]`);
    if (input) input.setAttribute("aria-invalid", String(!isStale && findings.some(isError)));
  }
}
