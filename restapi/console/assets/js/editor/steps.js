// @ts-check
import { databaseStep, mayGoOn } from "./steps/database.js";
import { filterStep } from "./steps/filter.js";
import { kafkaStep } from "./steps/kafka.js";
import { parametersStep } from "./steps/parameters.js";
import { reviewStep } from "./steps/review.js";
import { rulesStep } from "./steps/rules.js";
import { sourceStep } from "./steps/source.js";
import { tablesStep } from "./steps/tables.js";

/** @import { Child } from "../lib/dom.js" */
/** @import { Checks } from "./checks.js" */
/** @import { Draft } from "./draft.js" */
/** @import { StepId } from "./places.js" */

/**
 * What a step is given.
 * @typedef {object} Editor
 * @property {Draft} draft
 * @property {Checks} checks
 * @property {(step: StepId, focus?: string) => Promise<void>} go opens a step, perhaps at a setting or a table
 * @property {(step: StepId) => string} titleOf
 * @property {() => void} refresh shows the findings of fields that were just drawn
 */

/**
 * @typedef {object} Step
 * @property {StepId} id
 * @property {string} title
 * @property {string} lead
 * @property {(editor: Editor, focus?: string) => Child | Promise<Child>} draw
 * @property {string} [waitsFor] what is shown until draw is done
 * @property {(editor: Editor) => Promise<boolean>} [mayGoOn]
 */

/**
 * @param {Draft} draft
 * @returns {Step[]}
 */
export function stepsOf(draft) {
  const hasTables = !draft.className || draft.source.hasTables;
  const waitsFor = "Reading the database's tables…";
  /** @type {Step[]} */
  const ofTables = [
    { id: "tables", title: "Tables", lead: "Choose the tables and columns to publish. Each table gets a topic.", draw: tablesStep, waitsFor },
    { id: "filter", title: "Data filter", lead: "Optional. Publish only some operations, or only the rows that meet a condition.", draw: filterStep, waitsFor },
    { id: "rules", title: "Rules", lead: "Optional. Rename tables and columns, choose keys, and send tables to other topics.", draw: rulesStep, waitsFor },
  ];
  return [
    { id: "source", title: "Source", lead: "Where do the changes come from?", draw: sourceStep, waitsFor: "Loading…" },
    { id: "database", title: hasTables ? "Database" : "Connection", lead: "The worker makes this connection, so give the address as it sees it.", draw: databaseStep, mayGoOn },
    { id: "kafka", title: "Kafka", lead: "Events go to the Kafka cluster that the worker is connected to.", draw: kafkaStep },
    ...(hasTables ? ofTables : []),
    { id: "parameters", title: "Parameters", lead: "How topics are named and made. The defaults suit most.", draw: parametersStep },
    { id: "review", title: "Validate", lead: "Checks the settings, the source and Kafka. It changes nothing, and reads no row.", draw: reviewStep, waitsFor: "Validating…" },
  ];
}
