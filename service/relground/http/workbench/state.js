// What the views share. They hear of changes through the window's "rules" and "sample" events.

import { call } from "./api.js";
import { reporting, say } from "./dom.js";

export const state = {
  version: 0, // Of the rules: the newest that this page has made.
  terms: {}, // Words that were marked here and are not stored yet, by type.
  uploaded: [], // Documents.
};

export const announce = (change) => dispatchEvent(new Event(change));
export const listen = (change, work) => addEventListener(change, reporting(work));

/** Changes the stored rules or terms, and reports it with any warnings. */
export async function write(done, ...request) {
  const answer = await call(...request);
  state.version = answer.rules_version;
  const warnings = [...new Set(answer.warnings?.map((one) => one.message))];
  const said = typeof done === "function" ? done(answer) : done;
  const more = warnings.length > 3 ? ` (and ${warnings.length - 3} more warnings)` : "";
  say([said, ...warnings.slice(0, 3)].join(" Warning: ") + more, warnings.length > 0);
  announce("rules");
  return answer;
}

export async function storeTerms(type) {
  const terms = state.terms[type];
  if (!terms) return; // Another save has just stored them.
  await write(`Stored the ${type} terms.`, "POST", `terms/${encodeURIComponent(type)}`, { terms });
  delete state.terms[type];
  announce("sample");
}

/** A saved rule must find its entities without this page, so the marked words are stored first. */
export async function storeMarked() {
  for (const type of Object.keys(state.terms)) await storeTerms(type);
}

export const swapped = (pattern) => pattern.replace(/\b(SUBJ|OBJ)\b/g, (slot) => (slot === "OBJ" ? "SUBJ" : "OBJ"));
