// @ts-check
import { svg } from "../lib/dom.js";

const circle = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5z";

const paths = {
  add: "M8 3v10M3 8h10",
  back: "M10 3.5 5.5 8l4.5 4.5",
  next: "M6 3.5 10.5 8 6 12.5",
  arrow: "M2.5 8h11M9.5 4l4 4-4 4",
  check: "M3 8.5l3.25 3.25L13 4.75",
  close: "M4 4l8 8M12 4l-8 8",
  code: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  copy: "M5.75 5.75h7.5v7.5h-7.5zM10.25 3.5v-.75h-7.5v7.5h.75",
  edit: "M2.5 13.5l.75-3L11 2.75 13.25 5 5.5 12.75z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  play: "M4.75 3l8 5-8 5z",
  stop: "M4 4h8v8H4z",
  restart: "M13.25 8a5.25 5.25 0 1 1-1.75-3.9M12 1.5v3H9",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.5 9h7l.5-9",
  theme: "M13.75 9.5A6 6 0 1 1 6.5 2.25a4.75 4.75 0 0 0 7.25 7.25z",
  ok: `${circle}M5.25 8.25l2 2 3.5-4`,
  error: `${circle}M8 4.75v3.75M8 11v.1`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  info: `${circle}M8 7.5v3.75M8 5v.1`,
};

/** @typedef {keyof typeof paths} IconName */

/** @param {IconName} name */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: paths[name] }));
