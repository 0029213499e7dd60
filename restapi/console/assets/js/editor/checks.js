// @ts-check
import * as api from "../lib/api.js";
import { ApiError } from "../lib/http.js";
import { nothing } from "./selection.js";

/** @import { Draft } from "./draft.js" */

/** @param {Api.Finding} finding */
export const isError = (finding) => finding.severity === "error";

/** @param {string} key */
const shapesListing = (key) => /^(connector\.class$|database\.|driver\.|schema\.|table\.|rules\.[^.]+\.(tables|exclude)$)/.test(key);

/** @type {(setting: string, message: string, cure: string) => Api.Finding} */
const mistake = (setting, message, cure) => ({ severity: "error", code: "setting", setting, message, cure });

/**
 * Makes a finding of a refusal that names its setting.
 * @param {unknown} error
 */
export function findingOf(error) {
  if (error instanceof ApiError && error.setting) return mistake(error.setting, error.message, "");
  throw error;
}

/** Checks asks the worker about a draft, and holds what it has found. */
export class Checks {
  #draft;
  /** @type {Api.Finding[]} */
  findings = [];
  /** The settings as they were when the findings were made. @type {Map<string, string>} */
  #checked = new Map();
  /** @type {{of: string, report: Api.Report} | undefined} */
  #validated;
  /** @type {{of: string, listing: Api.Listing} | undefined} */
  #listed;
  /** @type {Set<Api.Finding>} */
  #fromListing = new Set();
  onChange = () => {};

  /** @param {Draft} draft */
  constructor(draft) {
    this.#draft = draft;
  }

  /** The latest validation, if the settings have not changed since. */
  get report() {
    return this.#validated?.of === this.#draft.fingerprint() ? this.#validated.report : undefined;
  }

  /**
   * Reports whether a finding's setting has been edited since.
   * @param {Api.Finding} finding
   */
  isStale({ setting }) {
    if (setting === undefined) return false;
    const before = [setting, ...this.#draft.definitions.oldNames(setting)].map((key) => this.#checked.get(key)).find((value) => value !== undefined);
    return (before ?? "") !== this.#draft.get(setting);
  }

  /**
   * @param {Api.Finding[]} findings
   * @param {Api.Config} config what they are about
   */
  show(findings, config = this.#draft.toConfig()) {
    this.findings = findings;
    this.#checked = new Map(Object.entries(config));
    this.onChange();
  }

  /** @param {(finding: Api.Finding) => boolean} isPast */
  forget(isPast) {
    this.findings = this.findings.filter((finding) => !isPast(finding));
    this.#validated = undefined;
    this.onChange();
  }

  async validate() {
    const [of, config] = [this.#draft.fingerprint(), this.#draft.toConfig()];
    const [report, own] = await Promise.all([
      api.validate(config).catch((error) => ({ findings: [findingOf(error)], tables: [], unchecked: ["database", "kafka", "topics"] })),
      this.#ownFindings(),
    ]);
    report.findings = [...own, ...report.findings.filter((found) => !own.some(({ setting }) => setting === found.setting))];
    this.#validated = { of, report };
    this.show(report.findings, config);
    return report;
  }

  /** Finds what the worker cannot know to be wrong. */
  async #ownFindings() {
    const draft = this.#draft;
    const found = [];
    if (draft.storedName === undefined && (await api.overview()).connectors.some(({ name }) => name === draft.get("name").trim())) {
      found.push(mistake("name", "A connector of this name exists", "Choose another name"));
    }
    if (!api.isAddressable(draft.get("name").trim())) found.push(mistake("name", "A browser cannot address a connector of this name", "Choose another name"));
    if (draft.get("table.include.list") === nothing) found.push(mistake("table.include.list", "No table is chosen", "Tick at least one"));
    return found;
  }

  /** Logs in to the database, and lists its tables. Its findings take the place of earlier ones about the same. */
  async connect() {
    const [of, config] = [this.#draft.fingerprint(shapesListing), this.#draft.toConfig()];
    const listing = await api.listTables(config).catch((error) => ({ findings: [findingOf(error)], tables: [] }));
    this.#draft.captured = new Set(listing.tables.filter(({ captured }) => captured).map(({ pattern }) => pattern));
    this.#listed = listing.findings.some(isError) ? undefined : { of, listing };
    const standing = this.findings.filter((found) => !this.isStale(found) && !found.code.startsWith("database") && !this.#fromListing.has(found));
    this.#fromListing = new Set(listing.findings);
    this.show([...listing.findings, ...standing.filter((found) => !listing.findings.some(({ message }) => message === found.message))], config);
    return listing;
  }

  /** Is connect, unless the tables are known for these settings. */
  async listing() {
    return this.#listed?.of === this.#draft.fingerprint(shapesListing) ? this.#listed.listing : this.connect();
  }
}
