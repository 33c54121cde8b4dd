// Every change, the rules as they were, and rolling back.

import { call } from "./api.js";
import { $, button, cells, fill, h, latest, note, plural, table } from "./dom.js";
import { ruleCells } from "./rules.js";
import { listen, write } from "./state.js";

const CHANGES_AT_A_TIME = 50;

const load = latest(async (signal, before) => {
  if (location.hash !== "#history") return;
  const query = `limit=${CHANGES_AT_A_TIME}${before ? `&before=${before}` : ""}`;
  const { changes } = await call("GET", `rules/history?${query}`, undefined, { signal });
  const oldest = changes.at(-1);
  fill($("changes"),
    note("Rolling back makes a new version with the rules and term lists of an old one, so it can be undone too."),
    table(["Version", "Time", "Change", ""], changes, row),
    before && button("Newest", () => load(), { class: "small" }),
    oldest.action !== "start" && button("Older", () => load(oldest.version), { class: "small" }));
});

function row({ version, time, action, summary }) {
  const rollBack = () => write(`Rolled back to version ${version}.`, "POST", "rules/rollback", { version });
  return h("tr", {}, cells(version, new Date(time).toLocaleString(), [h("b", {}, action), ` ${summary}`], [
    button("View", () => view(version), { "aria-label": `View version ${version}` }), " ",
    button("Roll back", rollBack, { "aria-label": `Roll back to version ${version}` }),
  ]));
}

async function view(version) {
  const { rules } = await call("GET", `rules?version=${version}`);
  fill($("past"),
    h("h2", {}, `Version ${version}: ${plural(rules.length, "rule")}`),
    rules.length > 0 && table(["Relation", "Pattern"], rules, (rule) => h("tr", {}, ruleCells(rule))));
  $("past").scrollIntoView({ block: "nearest" });
}

listen("rules", () => load());
listen("hashchange", () => load());
