// Writing a rule, with a preview of what it would do.

import { call } from "./api.js";
import { $, button, cutter, fill, h, latest, note, on, paged, plural } from "./dom.js";
import { listen, state, storeMarked, swapped, write } from "./state.js";

const QUICK_CHARACTERS = 20000; // Of the uploaded text, for a preview that keeps up with typing.
const CONTEXT = 100;
const FIRST_ITEMS = 3;

let editing; // The stored rule that saving will replace, with its `etag`.

export function startRule(rule = {}) {
  editing = rule.id && rule;
  $("pattern").value = rule.pattern ?? "";
  $("relation").value = rule.relation ?? "";
  $("suppresses").value = rule.suppresses?.join(", ") ?? "";
  $("exact").checked = rule.match === "exact";
  $("symmetric").checked = Boolean(rule.symmetric);
  fill($("editor-title"), editing ? `Edit rule ${rule.id}` : "New rule");
  if (rule.pattern) $(rule.relation ? "pattern" : "relation").focus();
  changed();
}

const suppressing = () => $("relation").value.trim().toLowerCase() === "no_relation";

const draft = () => ({
  relation: $("relation").value.trim() || "new_relation",
  pattern: $("pattern").value,
  match: $("exact").checked ? "exact" : "soft",
  symmetric: $("symmetric").checked,
  suppresses: suppressing() ? $("suppresses").value.split(",").map((name) => name.trim()).filter(Boolean) : [],
});

function changed() {
  $("force").hidden = true;
  $("suppresses-field").hidden = !suppressing();
  preview();
}

/** The pasted text, then the uploaded: all of it, or its start, up to the end of a sentence. */
function sample(whole) {
  const documents = $("text").value.trim() ? [{ text: $("text").value }] : [];
  let room = whole ? Infinity : QUICK_CHARACTERS;
  for (const own of state.uploaded) {
    if (own.text.length > room && (!own.entities || room <= 0)) {
      const start = own.text.slice(0, Math.max(room, 0));
      const end = 1 + Math.max(start.lastIndexOf("\n"), start.lastIndexOf(". "));
      return { documents: [...documents, { text: start.slice(0, end) }], partial: true };
    }
    documents.push(own);
    room -= own.text.length;
  }
  return { documents, partial: false };
}

const preview = latest(async (signal, whole = false) => {
  if (!$("pattern").value.trim()) return fill($("preview"), note("Type a pattern to see what it would match in your text."));
  const { documents, partial } = sample(whole);
  if (whole) fill($("preview"), note("Reading all of the uploaded text…"));
  const body = { rules: [draft()], documents, terms: state.terms, replaces: editing?.id };
  let answer;
  try {
    answer = await call("POST", "rules/preview", body, { signal });
  } catch (error) {
    signal.throwIfAborted();
    return fill($("preview"), h("p", { class: "error", role: "status" }, error.message));
  }
  const { matches, changes, warnings } = answer;
  const cuts = documents.map((own) => cutter(own.text));
  const [exact, soft] = [true, false].map((kind) => matches.filter((one) => one.exact === kind));
  const match = (one) =>
    item(cuts[one.document], one, one.exact ? "exact" : `soft, ${one.score.toFixed(2)}`);
  const change = ({ document, change: kind, triple }) =>
    item(cuts[document], triple, h("span", { class: kind }, `${kind}: ${triple.subject.text} ${triple.relation} ${triple.object.text}`));
  fill($("preview"),
    warnings.filter(isNews).map((one) => h("p", { class: "error" }, one.message)),
    !documents.length && note("Paste or upload text to see what it would match."),
    partial && note(`In the first ${QUICK_CHARACTERS.toLocaleString("en")} characters of the upload. `,
      button("Preview on all", () => preview(true), { class: "small" })),
    h("h2", { role: "status" }, `Matches: ${exact.length} exact, ${soft.length} soft`),
    list(exact, match),
    list(soft, match),
    h("h2", {}, `${plural(changes.length, "answer")} would change`),
    list(changes, change));
}, 250);

// Words that were marked here are stored with the rule, so their type will be found.
const isNews = ({ code, message }) =>
  code !== "unknown_type" || !Object.keys(state.terms).some((type) => message.includes(` ${type} `));

function list(items, draw) {
  const body = h("div");
  return [body, paged(body, items, draw, FIRST_ITEMS)];
}

function item(cut, { subject, object, sentence }, remark) {
  const [first, second] = subject.start < object.start ? [subject, object] : [object, subject];
  const [start, end] = [Math.max(sentence.start, first.start - CONTEXT), Math.min(sentence.end, second.end + CONTEXT)];
  const mark = (own) => h("mark", own === subject ? { class: "subject", title: "subject" } : { title: "object" }, own.text);
  return h("p", { class: "item" },
    start > sentence.start && "…", cut(start, first.start), mark(first), cut(first.end, second.start),
    mark(second), cut(second.end, end), end < sentence.end && "…", h("span", { class: "note" }, remark));
}

async function save(force) {
  const rule = draft();
  try {
    await call("POST", "rules/preview", { rules: [rule], documents: [] }); // A bad rule stores no terms.
    await storeMarked();
    const done = `Saved a rule for ${rule.relation}.`;
    if (editing) await write(done, "PUT", `rules/${editing.id}?force=${force}`, rule, { etag: editing.etag });
    else await write(done, "POST", "rules", { rules: [rule], force });
  } catch (error) {
    $("force").hidden = !(error.code === "rule_conflict" && error.message.includes("backwards"));
    throw error;
  }
  startRule({ relation: rule.relation });
  $("pattern").focus();
}

on("editor", "input", changed);
on("editor", "submit", () => save(false));
on("force", "click", () => save(true));
on("clear", "click", () => startRule());
on("swap", "click", () => {
  $("pattern").value = swapped($("pattern").value);
  changed();
});
listen("sample", () => preview());
listen("rules", () => preview());
