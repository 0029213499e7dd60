// @ts-check
import { button } from "./controls.js";

const key = "spoor.theme";
const root = document.documentElement;
const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

/** @param {(storage: Storage) => void} use */
function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    // A browser may forbid storage. The choice then lasts as long as the page.
  }
}

/** Applies the stored theme, and returns the button that changes it. Going back to the system's follows the system again. */
export function themeSwitch() {
  withStorage((storage) => (root.dataset.theme = storage.getItem(key) ?? ""));
  return button("", () => {
    const next = (root.dataset.theme || systemTheme()) === "dark" ? "light" : "dark";
    const chosen = next === systemTheme() ? "" : next;
    root.dataset.theme = chosen;
    withStorage((storage) => storage.setItem(key, chosen));
  }, { icon: "theme", look: "quiet", label: "Switch between light and dark" });
}
