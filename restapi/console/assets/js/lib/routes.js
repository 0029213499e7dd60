// @ts-check
// The addresses of the pages.

export const overviewLink = "#/";
export const newLink = "#/new";

/** @type {(name: string, tab?: string) => string} */
export const connectorLink = (name, tab = "tables") => `#/connectors/${encodeURIComponent(name)}/${tab}`;

/** @param {string} name */
export const editLink = (name) => `#/edit/${encodeURIComponent(name)}`;

/** Returns the parts of the present address, or none if it cannot be read. */
export function here() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}
