// @ts-check
// Sums up a connector and its tasks.

/** @typedef {"Failed" | "Waiting" | "Starting" | "Pausing" | "Stopping" | "Snapshot" | "Running" | "Paused" | "Stopped"} Health */

/** From the most urgent to the least. @type {Record<Health, import("../ui/parts.js").Tone>} */
export const tones = {
  Failed: "error",
  Waiting: "warning",
  Snapshot: "info",
  Starting: "info",
  Pausing: "neutral",
  Stopping: "neutral",
  Running: "ok",
  Paused: "neutral",
  Stopped: "neutral",
};

/**
 * Lists each trouble once, with the tasks that have it. Failures come first.
 * @param {Api.Connector} connector
 * @returns {(Api.Trouble & {tasks: number[]})[]}
 */
export function troublesOf({ trouble, tasks }) {
  const all = [trouble, ...tasks.map((task) => task.trouble)].filter((one) => one !== undefined);
  return [...new Map(all.map((one) => [one.cause, one])).values()]
    .map((one) => ({ ...one, tasks: tasks.filter((task) => task.trouble?.cause === one.cause).map(({ id }) => id) }))
    .sort((a, b) => a.kind.localeCompare(b.kind));
}

/** @param {Api.Connector} connector */
export const snapshotsOf = ({ tasks }) => tasks.flatMap(({ progress }) => progress?.snapshots ?? []).filter(({ state }) => state === "running");

/**
 * @param {Api.Connector} connector
 * @returns {Health}
 */
export function healthOf(connector) {
  const states = [connector.state, ...connector.tasks.map(({ state }) => state)];
  const isThere = states.every((state) => state === connector.target);
  if (states.includes("FAILED")) return "Failed";
  if (connector.target === "STOPPED") return isThere ? "Stopped" : "Stopping";
  if (connector.target === "PAUSED") return isThere ? "Paused" : "Pausing";
  if (troublesOf(connector).length > 0) return "Waiting";
  if (!isThere || connector.tasks.length === 0) return "Starting";
  return snapshotsOf(connector).length > 0 ? "Snapshot" : "Running";
}
