// @ts-check
import * as api from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { connectorLink } from "../lib/routes.js";
import { dialog } from "../ui/dialog.js";
import { toast } from "../ui/toast.js";
import { isError } from "./checks.js";

/** @import { Draft } from "./draft.js" */
/** @import { Editor } from "./steps.js" */

/**
 * Validates the draft, and stores it unless it has errors.
 * @param {Editor} editor
 */
export async function save(editor) {
  const { findings } = editor.checks.report ?? (await editor.checks.validate());
  const errors = findings.filter(isError).length;
  const warnings = warningsOf(editor);
  if (errors > 0) {
    await editor.go("review");
    toast(`Not saved: fix ${count(errors, "error")} first`, "error");
  } else if (warnings.length > 0) {
    await dialog(isMoved(editor.draft, "topic.prefix") ? "Start afresh under another prefix?" : "Read from another place?", warnings, { verb: "Save", danger: true, action: () => store(editor) });
  } else {
    await store(editor);
  }
}

/**
 * What a change of each setting leaves behind.
 * @type {Record<string, (before: string, now: string, draft: Draft) => string>}
 */
const consequences = {
  "topic.prefix": (before, now) => `Under ${now} the connector has no offset, so it starts as a new one does. The topics of ${before} stay in Kafka, and get no more events.`,
  "slot.name": (before, now) => `The slot ${before} stays, and holds the server's log until you drop it. The slot ${now} has no change from before it was made.`,
  "publication.name": (before, now) => `The publication ${before} stays in the database. ${now} does not cover the changes from before it was made.`,
  "database.dbname": (before, now, draft) => `The connector reads ${now} in place of ${before}, whose events stay in Kafka. The slot ${draft.saved("slot.name")} stays in ${before}, and holds the server's log until you drop it.`,
  "database.names": (before, now) => `The connector reads ${now} in place of ${before}. The topics of a database that is no longer named stay in Kafka, and get no more events.`,
};

/** @type {(draft: Draft, key: string) => boolean} */
const isMoved = (draft, key) => draft.storedName !== undefined && draft.definitions.supports(key) && draft.saved(key) !== draft.effective(key);

/** @param {Editor} editor */
function warningsOf({ draft }) {
  return Object.entries(consequences).filter(([key]) => isMoved(draft, key)).map(([key, words]) => h("p", {}, words(draft.saved(key), draft.effective(key), draft)));
}

/**
 * Asks, and stores a draft in spite of its errors. The worker still refuses one that Kafka Connect would.
 * @param {Editor} editor
 */
export function saveAnyway(editor) {
  const risk = h("p", {}, "The connector may fail or miss changes, and an error about a table can make the database refuse writes to it.");
  return dialog("Save in spite of the errors?", [risk, warningsOf(editor)], { verb: "Save anyway", danger: true, action: () => store(editor) });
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
