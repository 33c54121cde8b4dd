// Why a pair has an answer, or none.

import { call } from "./api.js";
import { $, button, fill, h, latest, note } from "./dom.js";
import { startRule } from "./editor.js";
import { swapped } from "./state.js";

/** With no arguments, it clears the panel. With a `relation`, it is about that one alone. */
export const showWhy = latest(async (signal, request, subject, object, relation) => {
  if (!request) return fill($("why"));
  const [first, second] = [subject, object].map(({ start, end }) => ({ start, end }));
  const body = { ...request, subject: first, object: second, relations: relation && [relation] };
  const why = await call("POST", "explain", body, { signal });
  const holds = why.paired && why.findings[0]?.outcome === "holds";
  const title = holds
    ? `Why ${subject.text} ${why.findings[0].relation} ${object.text}`
    : `Why nothing holds from ${subject.text} to ${object.text}`;
  fill($("why"),
    h("h2", {}, title),
    !why.paired && note("They are not in one sentence, and only the pairs of a sentence are tried."),
    why.suppressed_by && h("p", {}, "Suppressed by the rule ", h("code", {}, why.suppressed_by.pattern)),
    why.findings.filter((one, at) => !at || one.score >= 0.01 || one.outcome !== "under_threshold").map(finding),
    why.paired && why.pattern && h("div", { class: "row" },
      button("Make this a rule", () => startRule({ pattern: why.pattern }), { class: holds ? "" : "primary" }),
      button("The other way round", () => startRule({ pattern: swapped(why.pattern) })),
      h("code", {}, why.pattern)),
    h("h2", {}, "The weight of each word"),
    weights(why.words),
    why.alignment && [h("h2", {}, "Rule and sentence, word by word"), alignment(why.alignment, why.words)]);
  $("why").focus({ preventScroll: true });
  $("why").scrollIntoView({ block: "nearest" });
});

const finding = ({ relation, outcome, reason, rule }) =>
  h("p", { class: "item" }, h("b", { class: outcome }, relation), `: ${reason}.`,
    rule && h("span", { class: "note" }, rule.exact ? "The rule " : "The nearest rule is ", h("code", {}, rule.pattern),
      `${rule.exact ? " matches exactly" : ""}, with a similarity of ${rule.similarity.toFixed(2)}.`));

function weights(words) {
  const most = Math.max(...words.map((word) => word.weight));
  return h("p", {}, words.map(({ text, weight }) => [
    h("span", { class: "weighted", "--weight": (0.7 * weight) / most, title: weight.toFixed(2) }, text),
    weight >= 0.05 && h("sub", { class: "note" }, weight.toFixed(2)),
    " ",
  ]));
}

function alignment({ rule_words: ruleWords, similarities }, words) {
  const cell = (value) => h("td", { "--weight": 0.75 * Math.max(0, value) ** 2 }, value.toFixed(2));
  return h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Word similarities" },
    h("table", { class: "alignment" },
      h("tr", {}, h("th"), words.map((word) => h("th", { scope: "col" }, word.text))),
      ruleWords.map((word, at) => h("tr", {}, h("th", { scope: "row" }, word), similarities[at].map(cell)))));
}
