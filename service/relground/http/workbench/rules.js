// The stored rules: search, edit, delete, import and export.

import { call } from "./api.js";
import { $, button, cells, fill, h, latest, note, on, onFiles, plural, table, textOf } from "./dom.js";
import { startRule } from "./editor.js";
import { announce, listen, write } from "./state.js";

let rules = [];

const settings = ({ match, symmetric, suppresses }) =>
  [match === "exact" && "exact only", symmetric && "both ways", suppresses.length && `suppresses ${suppresses.join(", ")}`]
    .filter(Boolean).join("; ");

export const ruleCells = (rule) =>
  cells(rule.relation, [h("code", {}, rule.pattern), h("div", { class: "note" }, settings(rule))]);

function show() {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const found = rules.filter((rule) => words.every((word) => `${rule.relation} ${rule.pattern} ${rule.id}`.toLowerCase().includes(word)));
  const action = (label, work, rule) => button(label, () => work(rule), { "aria-label": `${label} ${rule.pattern}` });
  const row = (rule) => h("tr", {}, ruleCells(rule), cells([action("Edit", edit, rule), " ", action("Delete", remove, rule)]));
  fill($("rule-list"),
    note(`${found.length.toLocaleString("en")} of ${plural(rules.length, "rule")}, newest first.`),
    found.length > 0 && table(["Relation", "Pattern", ""], found.reverse(), row));
}

const edit = async (rule) => startRule(await call("GET", `rules/${rule.id}`));

async function remove(rule) {
  const { etag, ...now } = await call("GET", `rules/${rule.id}`);
  if (JSON.stringify(now) !== JSON.stringify(rule)) {
    announce("rules");
    throw new Error("Someone has just changed this rule; look at it again.");
  }
  await write("Deleted the rule. History can bring it back.", "DELETE", `rules/${rule.id}`, undefined, { etag });
  $("search").focus();
}

const load = latest(async (signal) => {
  if (location.hash !== "#rules") return;
  ({ rules } = await call("GET", "rules", undefined, { signal }));
  show();
});

on("search", "input", show);
on("export", "click", async () => {
  const lines = (await call("GET", "rules")).rules.map(({ id, ...rule }) => `${JSON.stringify(rule)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  h("a", { href, download: "rules.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
});
onFiles("import", async ([file]) => {
  const done = (answer) => `Imported ${plural(answer.rules.length, "rule")}.`;
  const body = { name: file.name, content: await textOf(file) };
  await write(done, "POST", "rules/import", body).catch((error) => {
    if (error.code !== "rule_conflict" || !confirm(`${error.message}.\n\nImport it anyway?`)) throw error;
    return write(done, "POST", "rules/import?force=true", body);
  });
});
listen("rules", load);
listen("hashchange", load);
