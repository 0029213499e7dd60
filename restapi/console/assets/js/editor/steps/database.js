// @ts-check
import { fill, h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { button } from "../../ui/controls.js";
import { card, notice } from "../../ui/parts.js";
import { isError } from "../checks.js";
import { field, fields } from "../field.js";
import { findingList, placeSlot } from "../findings.js";
import { loginLabels, placeOfFinding } from "../places.js";

/** @import { Editor } from "../steps.js" */

/** @param {Editor} editor */
export function databaseStep(editor) {
  const { draft, checks } = editor;
  const outcome = h("div", { class: "stack", role: "status" });

  async function test() {
    fill(outcome);
    const { findings, tables } = await (draft.source.hasTables ? checks.connect() : checks.validate());
    const errors = findings.filter(isError);
    if (errors.length) fill(outcome, notice("error", "The test failed."), findingList(errors.filter((error) => placeOfFinding(draft, error) !== "database")));
    else fill(outcome, notice("ok", draft.source.hasTables ? `Connected. The user sees ${count(tables.length, "table")}.` : "Connected."));
  }

  const isStored = draft.storedName !== undefined;
  const tls = fields(draft, draft.source.tls);
  const hasTls = Object.keys(draft.source.tls).some((key) => draft.get(key) || checks.findings.some(({ setting }) => setting === key));
  return [
    card(null, field(draft, "name", {
      label: "Connector name",
      disabled: isStored,
      placeholder: "shop",
      hint: isStored ? "A connector cannot be renamed, since its offsets are stored under its name." : "Its topics are named after it, unless you change that under Parameters.",
    })),
    card(draft.source.name,
      h("div", { class: "fields", oninput: () => fill(outcome) }, fields(draft, loginLabels(draft))),
      tls.length > 0 && h("details", { open: hasTls }, h("summary", {}, "TLS"), h("div", { class: "fields" }, tls)),
      placeSlot("database"),
      h("div", { class: "test" }, button("Test connection", test), outcome)),
  ];
}

/**
 * The later steps need a name, and the tables.
 * @param {Editor} editor
 */
export async function mayGoOn({ draft, checks }) {
  const findings = draft.source.hasTables ? (await checks.listing()).findings : [];
  if (draft.get("name").trim() === "") {
    checks.show([{ severity: "error", code: "setting", setting: "name", message: "The connector needs a name", cure: "" }, ...findings.filter(({ setting }) => setting !== "name" && setting !== "topic.prefix")]);
    return false;
  }
  return !findings.some((finding) => isError(finding) && placeOfFinding(draft, finding) === "database");
}
