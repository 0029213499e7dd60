// @ts-check

/**
 * Calls step now, and again each time after a pause, until the signal ends it. Calls
 * never overlap, and none is made while the page is hidden.
 * @param {AbortSignal} signal
 * @param {number} pause in milliseconds
 * @param {() => Promise<void>} step
 * @param {(error: unknown) => void} onError
 * @returns {() => void} cuts the pause short
 */
export function poll(signal, pause, step, onError) {
  let isDue = false;
  let wake = () => {};
  const now = () => {
    isDue = true;
    wake();
  };
  document.addEventListener("visibilitychange", now, { signal });
  void (async () => {
    while (!signal.aborted) {
      isDue = false;
      try {
        if (!document.hidden) await step();
      } catch (error) {
        if (!signal.aborted) onError(error);
      }
      if (isDue) continue;
      await new Promise((resolve) => {
        wake = () => resolve(undefined);
        setTimeout(resolve, pause);
      });
    }
  })();
  return now;
}
