// An upload's frequent patterns, labelled by keyboard.

import { call } from "./api.js";
import { $, button, cells, fill, h, latest, on, onFiles, plural, table, textOf } from "./dom.js";
import { startRule } from "./editor.js";
import { announce, state, storeMarked, swapped, write } from "./state.js";

let names = "";

const mine = latest(async (signal) => {
  if (!state.uploaded.length || !$("least").reportValidity()) return;
  fill($("mined-note"), `Reading ${names}…`);
  const body = { documents: state.uploaded, terms: state.terms, min_count: $("least").valueAsNumber };
  const { results } = await call("POST", "rules/mine", body, { signal }).catch((error) => {
    if (!signal.aborted) fill($("mined-note"), `${names}: ${error.message}`);
    throw error;
  });
  const advice = results.length ? "" : " Lower the count, or add term lists under Rules for entities that are not found.";
  fill($("mined-note"), `${plural(results.length, "pattern")} in ${names}.${advice} `, button("Mine again", mine, { class: "small" }));
  fill($("mined"), results.length > 0 && table(["Relation", "Pattern", "Count", ""], results, row));
  $("mined").querySelector("input")?.focus();
});

function row({ pattern, variants, count, suggestion, example }) {
  let patterns = [pattern, ...variants];
  const wording = h("div");
  const outcome = h("div", { class: "note holds" });
  const both = h("input", { type: "checkbox" });
  const show = () =>
    fill(wording, h("code", {}, patterns[0]), variants.length > 0 && h("div", { class: "note" }, `Also: ${patterns.slice(1).join(" · ")}`));
  const swap = () => {
    patterns = patterns.map(swapped);
    show();
    input.focus();
  };
  const move = (side) => {
    if (side === "next" && !line.nextElementSibling) $("mined").querySelector(".more:not([hidden])")?.click();
    line[`${side}ElementSibling`]?.querySelector("input").focus();
  };
  const save = async () => {
    const relation = input.value.trim();
    move("next");
    if (!relation || input.readOnly) return;
    const rules = patterns.map((own) => ({ relation, pattern: own, symmetric: both.checked }));
    try {
      await storeMarked();
      await write(`Saved ${plural(rules.length, "rule")} for ${relation}.`, "POST", "rules", { rules });
    } catch (error) {
      fill(outcome, "not saved").className = "note error";
      throw error;
    }
    input.readOnly = true;
    fill(outcome, "saved").className = "note holds";
  };
  const onkeydown = (event) => {
    const take = !input.value && suggestion && (() => (input.value = suggestion));
    const keys = { Enter: save, ArrowDown: () => move("next"), ArrowUp: () => move("previous"), ArrowRight: take };
    const act = event.altKey ? { KeyS: swap, KeyB: () => both.click() }[event.code] : keys[event.key];
    if (!act || event.isComposing) return;
    event.preventDefault();
    return act();
  };
  const input = h("input", { "aria-label": `Relation of ${pattern}`, placeholder: suggestion, spellcheck: false, onkeydown });
  const edit = () => startRule({ pattern: patterns[0], relation: input.value, symmetric: both.checked });
  const line = h("tr", {}, cells([input, h("label", { class: "check" }, both, " Both ways"), outcome], [show(), h("div", { class: "note" }, example)], count,
    [button("Swap", swap), " ", button("Preview", edit)]));
  return line;
}

onFiles("upload", async (files) => {
  const read = [];
  for (const file of files) {
    read.push((await call("POST", "documents", { name: file.name, content: await textOf(file) })).documents);
  }
  state.uploaded = read.flat();
  names = files.map((file) => file.name).join(", ");
  announce("sample");
  mine();
});
on("least", "change", mine);
