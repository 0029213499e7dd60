// @ts-check
import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { connectorLink } from "../lib/routes.js";
import { dialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { isError } from "./checks.js";

/** @import { Editor } from "./steps.js" */

/**
 * Validates the draft, and stores it unless it has errors.
 * @param {Editor} editor
 */
export async function save(editor) {
  const { findings } = editor.checks.report ?? (await editor.checks.validate());
  const errors = findings.filter(isError).length;
  const warning = newPrefixWarning(editor);
  if (errors > 0) {
    await editor.go("review");
    toast(`Not saved: fix ${count(errors, "error")} first`, "error");
  } else if (warning) {
    await dialog("Start afresh under another prefix?", warning, { verb: "Save", danger: true, action: () => store(editor) });
  } else {
    await store(editor);
  }
}

/** @param {Editor} editor */
function newPrefixWarning({ draft }) {
  const [before, now] = [draft.savedPrefix, draft.get("topic.prefix")];
  if (draft.storedName === undefined || before === now) return undefined;
  return h("p", {}, `Under ${now} the connector has no offset, so it starts as a new one does. The topics of ${before} stay in Kafka, and get no more events.`);
}

/**
 * Asks, and stores a draft in spite of its errors. The worker still refuses one that Kafka Connect would.
 * @param {Editor} editor
 */
export function saveAnyway(editor) {
  const risk = h("p", {}, "The connector may fail or miss changes, and an error about a table can make the database refuse writes to it.");
  return dialog("Save in spite of the errors?", [risk, newPrefixWarning(editor)], { verb: "Save anyway", danger: true, action: () => store(editor) });
}

/** @param {Editor} editor */
async function store({ draft }) {
  const name = draft.storedName ?? draft.get("name").trim();
  const config = { ...draft.toConfig(), name };
  await (draft.storedName === undefined ? api.create(name, config) : new api.ConnectorApi(name).save(config));
  draft.markSaved();
  toast(`${draft.storedName === undefined ? "Created" : "Saved"} ${name}`);
  location.hash = connectorLink(name);
}
