// The text with its entities marked, and an arc for each triple.

import { $, cutter, fill, h, paged } from "./dom.js";

const STEP = 22; // Pixels between the levels of arcs.
const HUES = { PERSON: 215, ORG: 28, LOC: 135, DATE: 275, NUMBER: 180, MISC: 55 };

const hue = (type) => HUES[type] ?? [...(type ?? "")].reduce((sum, own) => (sum * 31 + own.codePointAt(0)) % 360, 7);

/** A sentence with triples gets a line of its own, under its arcs. The rest flows. */
export function draw(text, { entities, triples }, { onEntity, onTriple }) {
  const cut = cutter(text);
  const blocks = [];
  let done = 0;
  const flow = (end) => {
    for (const line of cut(done, end).split("\n")) {
      const start = done;
      done += Array.from(line).length + 1;
      if (line.trim()) blocks.push({ start, end: done - 1 });
    }
  };
  for (const [start, own] of Map.groupBy(triples, (triple) => triple.sentence.start)) {
    flow(start);
    blocks.push({ start, end: (done = own[0].sentence.end), triples: own });
  }
  flow(text.length);

  let at = 0;
  const block = ({ start, end, triples: own }) => {
    const line = h("p");
    const marks = new Map();
    let place = Math.max(start, entities[at - 1]?.end ?? 0);
    for (; at < entities.length && entities[at].start < end; at++) {
      const entity = entities[at];
      marks.set(entity.start, mark(entity, onEntity));
      line.append(cut(place, entity.start), marks.get(entity.start));
      place = entity.end;
    }
    line.append(cut(place, end));
    if (!own) return line;
    line.className = "sentence";
    // Arcs need the entities' places, which are known only while the line is shown.
    new ResizeObserver(() => requestAnimationFrame(() => arcs(line, marks, own, onTriple))).observe(line);
    return h("div", { class: "scroll" }, line);
  };
  const body = h("div");
  fill($("drawing"), body, paged(body, blocks, block));
}

function mark(entity, onEntity) {
  const choose = (event) => onEntity(entity, event.currentTarget);
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose(event);
  };
  const look = { class: "entity", "data-type": entity.type ?? "", "--hue": hue(entity.type) };
  return h("span", { ...look, role: "button", tabindex: 0, "aria-pressed": false, onclick: choose, onkeydown }, entity.text);
}

function arcs(line, marks, triples, onTriple) {
  if (!line.offsetWidth) return;
  const used = new Map(); // How many arcs end at each entity so far.
  const all = triples.flatMap((triple) => [triple.subject.start, triple.object.start]);
  const foot = ({ start }) => {
    const { offsetLeft, offsetWidth } = marks.get(start);
    used.set(start, (used.get(start) ?? 0) + 1);
    return offsetLeft + (offsetWidth * used.get(start)) / (all.filter((own) => own === start).length + 1);
  };
  const spans = triples.map((triple) => ({ triple, from: foot(triple.subject), to: foot(triple.object) }));
  const placed = [];
  for (const span of spans.sort((a, b) => Math.abs(a.from - a.to) - Math.abs(b.from - b.to))) {
    const middle = (span.from + span.to) / 2;
    const reach = Math.max(Math.abs(span.from - span.to) / 2, 3.6 * span.triple.relation.length);
    const below = placed.filter((other) => Math.abs(other.middle - middle) < other.reach + reach);
    placed.push({ ...span, middle, reach, level: 1 + Math.max(0, ...below.map((other) => other.level)) });
  }
  const base = STEP * Math.max(...placed.map((one) => one.level)) + 10;
  line.style.paddingTop = `${base}px`;
  line.querySelector("svg")?.remove();
  const drawn = placed.map(({ triple, from, to, middle, level }) => {
    const top = base - STEP * level;
    return h("g", { class: "arc", onclick: () => onTriple(triple) },
      h("path", { d: `M${from} ${base}V${top}H${to}V${base}m-4 -6l4 6l4 -6` }),
      h("text", { x: middle, y: top + 4 }, triple.relation));
  });
  line.append(h("svg", { "aria-hidden": true }, drawn));
}
