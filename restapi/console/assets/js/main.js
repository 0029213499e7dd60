// @ts-check
// The frame around all pages, and the choice of one by the address.
import { connectorPage } from "./connector/page.js";
import { editorPage } from "./editor/page.js";
import { fill, h, patch } from "./lib/dom.js";
import { Monitor } from "./lib/monitor.js";
import { here, overviewLink } from "./lib/routes.js";
import { overviewPage } from "./overview/page.js";
import { dialog } from "./ui/dialog.js";
import { failure, loading, notice } from "./ui/parts.js";
import { themeSwitch } from "./ui/theme.js";
import { toasts } from "./ui/toast.js";

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {HTMLElement} element
 * @property {() => boolean} [hasUnsavedWork]
 * @property {(path: string[]) => boolean} [follow] shows another address in place, if that is the page's own
 */

const monitor = new Monitor();
const main = h("main", { tabindex: -1 }, loading("Loading…"));
/** @type {Page | undefined} */
let page;
let life = new AbortController();

/**
 * @param {string[]} path
 * @param {AbortSignal} signal
 */
function open([kind, name, tab], signal) {
  if (kind === "new") return editorPage();
  if (kind === "edit" && name) return editorPage(name);
  if (kind === "connectors" && name) return connectorPage(monitor, name, tab, signal);
  return overviewPage(monitor, signal);
}

async function show() {
  if (page?.follow?.(here())) return;
  life.abort();
  const { signal } = (life = new AbortController());
  page = undefined;
  const next = await open(here(), signal).catch((error) => ({
    title: "Error",
    element: h("div", { class: "stack" }, failure(error), h("p", {}, h("a", { href: overviewLink }, "Back to the overview"))),
  }));
  if (signal.aborted) return;
  page = next;
  document.title = `${next.title} · spoor`;
  fill(main, next.element);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** @param {HashChangeEvent} event */
async function leave({ oldURL, newURL }) {
  if (page?.hasUnsavedWork?.()) {
    history.pushState(null, "", new URL(oldURL).hash);
    if (!(await dialog("Discard your changes?", h("p", {}, "They have not been saved."), { verb: "Discard", danger: true, action: () => {} }))) return;
    history.replaceState(null, "", new URL(newURL).hash || overviewLink);
  }
  await show();
}

function frame() {
  const version = h("span", { class: "hint wide-only" });
  const outage = h("div", { class: "outage", role: "alert" });
  monitor.watch(new AbortController().signal, () => {
    patch(version, monitor.overview?.version.replace(/^.*-spoor-/, "Version "));
    patch(outage, monitor.error && notice("error", monitor.error, " What you see may be out of date. Trying again…"));
  });
  const home = h("a", { class: "brand", href: overviewLink }, h("img", { src: "icon.svg", alt: "", width: 24, height: 24 }), "spoor");
  return [h("header", { class: "top" }, h("div", {}, home, h("span", { class: "grow" }), version, themeSwitch())), outage, main, toasts];
}

fill(document.body, frame());
addEventListener("hashchange", leave);
addEventListener("beforeunload", (event) => page?.hasUnsavedWork?.() && event.preventDefault());
monitor.start();
void show();
