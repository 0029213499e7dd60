// @ts-check
import { h, patch } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { failure, loading } from "../ui/parts.js";

/**
 * Polls for a tab. Its status says that the first answer is awaited, or why the last one did not come.
 * @param {AbortSignal} signal
 * @param {number} pause
 * @param {() => Promise<void>} step
 */
export function follow(signal, pause, step) {
  const status = h("div", {}, loading("Loading…"));
  const refresh = poll(signal, pause, async () => {
    await step();
    patch(status);
  }, (error) => patch(status, failure(error)));
  return { status, refresh };
}
