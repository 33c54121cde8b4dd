// Building the page. A string is always added as a text node, so users' text stays text.

const ROWS_AT_A_TIME = 50;

export const $ = (id) => document.getElementById(id);

export function h(tag, attributes = {}, ...children) {
  const element = ["svg", "g", "path", "text"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), reporting(value));
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, more = {}) => h("button", { type: "button", onclick, ...more }, label);
export const note = (...children) => h("p", { class: "note" }, ...children);
export const plural = (count, what) => `${count.toLocaleString("en")} ${what}${count === 1 ? "" : "s"}`;

let fading;
export function say(text, failed = false) {
  clearTimeout(fading);
  fill($("message"), text).className = failed ? "error" : "";
  fading = setTimeout(() => fill($("message")), failed ? 15000 : 5000);
}

export const reporting = (work) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  try {
    await work(event);
  } catch (error) {
    if (error.name !== "AbortError") say(error.message, true);
  }
};

export const on = (id, event, work) => $(id).addEventListener(event, reporting(work));

/** Runs `work(signal, …)` once the calls pause, and aborts the run before it. */
export function latest(work, milliseconds = 0) {
  let timer, running;
  return (...given) => {
    clearTimeout(timer);
    running?.abort();
    const { signal } = (running = new AbortController());
    timer = setTimeout(reporting(() => work(signal, ...given)), milliseconds);
  };
}

/** Draws items into `parent` a few at a time. Gives the button that draws the next. */
export function paged(parent, items, draw, first = ROWS_AT_A_TIME) {
  let shown = 0;
  const next = () => {
    parent.append(...items.slice(shown, (shown += shown ? ROWS_AT_A_TIME : first)).map(draw));
    fill(more, `Show more (${(items.length - shown).toLocaleString("en")} left)`).hidden = shown >= items.length;
  };
  const more = button("", next, { class: "small more" });
  next();
  return more;
}

export function table(names, items, row) {
  const body = h("tbody");
  const head = h("thead", {}, h("tr", {}, names.map((name) => h("th", { scope: "col" }, name))));
  return h("div", { class: "scroll" }, h("table", {}, head, body), paged(body, items, row));
}

export const cells = (...contents) => contents.map((content) => h("td", {}, content));

/** Cuts a text at the server's offsets, which count code points and not UTF-16 units. */
export function cutter(text) {
  if (!/[\ud800-\udfff]/.test(text)) return (start, end) => text.slice(start, end);
  const points = Array.from(text);
  return (start, end) => points.slice(start, end).join("");
}

export async function textOf(file) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    throw new Error(`${file.name}: this is not UTF-8 text; save it as UTF-8`);
  }
}

/** Calls `work` with the chosen files, also when the same ones are chosen again. */
export function onFiles(id, work) {
  on(id, "change", () => {
    const files = [...$(id).files];
    $(id).value = "";
    return files.length && work(files);
  });
}
