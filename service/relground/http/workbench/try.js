// The first view: pasted text, its entities and its triples.

import { call } from "./api.js";
import { $, button, cells, fill, h, latest, on, plural, table } from "./dom.js";
import { draw } from "./drawing.js";
import { announce, listen, state, storeTerms } from "./state.js";
import { showWhy } from "./why.js";

const EXAMPLE = "Ingrid Solheim founded Tarnwick Robotics in Bergen. Tarnwick Robotics bought Ostrava Labs in 2019.";
const HINT = "Choose a triple to see why it holds, or two entities to see why nothing does.";

let request; // What the drawing was made from.
let subject;

const refresh = latest(async (signal) => {
  const text = $("text").value;
  const shared = { terms: structuredClone(state.terms), rules_version: state.version };
  const [found] = (await call("POST", "extract", { documents: [{ text }], ...shared }, { signal })).results;
  request = { document: { text }, ...shared };
  subject = undefined;
  showWhy();
  draw(text, found, { onEntity, onTriple });
  const start = found.triples.length ? "" : "No relation was found. ";
  fill($("hint"), text.trim() ? start + HINT : button("Try an example", useExample, { class: "small" }));
  const row = (triple) => {
    const { relation, score, source } = triple;
    const name = `Why ${triple.subject.text} ${relation} ${triple.object.text}`;
    const own = cells(triple.subject.text, relation, triple.object.text, score.toFixed(2), source,
      h("button", { "aria-label": name }, "Why"));
    return h("tr", { onclick: (event) => onTriple(triple, event.currentTarget) }, own);
  };
  fill($("triples"), found.triples.length > 0 && table(["Subject", "Relation", "Object", "Score", "From", ""], found.triples, row));
}, 250);

function useExample() {
  $("text").value = EXAMPLE;
  $("text").focus();
  announce("sample");
}

function release() {
  for (const own of $("drawing").querySelectorAll("[aria-pressed=true]")) own.ariaPressed = false;
  $("triples").querySelector(".chosen")?.classList.remove("chosen");
  fill($("hint"), HINT);
  subject = undefined;
}

function onTriple(triple, row) {
  release();
  row?.classList.add("chosen");
  showWhy(request, triple.subject, triple.object, triple.relation);
}

function onEntity(entity, element) {
  if (subject === entity) return release();
  if (subject) {
    showWhy(request, subject, entity);
    fill($("hint"), HINT);
    subject = undefined;
  } else {
    release();
    subject = entity;
    fill($("hint"), `The subject is ${entity.text}. Now choose the object.`);
  }
  element.ariaPressed = true;
}

function showMarked() {
  const forget = (type) => {
    delete state.terms[type];
    announce("sample");
  };
  fill($("marked"), Object.entries(state.terms).map(([type, words]) =>
    h("span", { class: "note" }, `${type}: ${words.join(", ")} `,
      button(`Store ${plural(words.length, "term")}`, () => storeTerms(type), { class: "small" }), " ",
      button("Forget", () => forget(type), { class: "small" }))));
}

/** The selection, widened to whole words, since a term matches only those. */
function takeWords(text, start, end) {
  const chosen = text.slice(start, end);
  if (!chosen.trim()) return;
  const before = /^\s/.test(chosen) ? "" : text.slice(Math.max(0, start - 60), start).match(/[\p{L}\p{N}]*$/u)[0];
  const after = /\s$/.test(chosen) ? "" : text.slice(end, end + 60).match(/^[\p{L}\p{N}]*/u)[0];
  $("mark-words").value = (before + chosen + after).trim().replace(/\s+/g, " ");
}

on("text", "input", () => announce("sample"));
on("text", "select", ({ target }) => takeWords(target.value, target.selectionStart, target.selectionEnd));
on("drawing", "pointerup", () => {
  const chosen = getSelection();
  if (chosen.isCollapsed) return;
  const { startContainer, startOffset, endContainer, endOffset } = chosen.getRangeAt(0);
  if (startContainer === endContainer) takeWords(startContainer.textContent, startOffset, endOffset);
  else takeWords(String(chosen), 0, String(chosen).length);
});
on("mark", "submit", async () => {
  const type = $("mark-type").value.trim().replace(/[\s-]+/g, "_").toUpperCase();
  const words = [...new Set([...(state.terms[type] ?? []), $("mark-words").value.trim()])];
  await call("POST", "extract", { documents: [], terms: { [type]: words } }); // Refuses a bad name.
  state.terms[type] = words;
  $("mark-words").value = "";
  announce("sample");
});
listen("sample", showMarked);
listen("sample", refresh);
listen("rules", refresh);
