// The stored term lists.

import { call } from "./api.js";
import { $, button, fill, h, latest, on, onFiles, plural, textOf } from "./dom.js";
import { listen, write } from "./state.js";

const TAGGER_TYPES = ["PERSON", "ORG", "LOC", "DATE", "NUMBER", "MISC"];

const path = (type) => `terms/${encodeURIComponent(type.trim())}`;

function entry([type, terms]) {
  const open = () => {
    $("terms-type").value = type;
    $("terms-text").value = terms.join("\n");
    $("terms-text").focus();
  };
  const remove = () => write(`Deleted the ${type} terms. History can bring them back.`, "DELETE", path(type));
  return h("span", {},
    button(`${type}: ${plural(terms.length, "term")}`, open, { class: "small" }),
    button("×", remove, { class: "small", "aria-label": `Delete the ${type} terms` }));
}

async function save(method) {
  if (!$("terms").reportValidity()) return;
  const terms = $("terms-text").value.split("\n").filter((term) => term.trim());
  await write(`Stored ${plural(terms.length, "term")}.`, method, path($("terms-type").value), { terms });
  $("terms").reset();
}

listen("rules", latest(async (signal) => {
  const { terms } = await call("GET", "terms", undefined, { signal });
  fill($("term-lists"), Object.entries(terms).map(entry));
  fill($("type-names"), [...Object.keys(terms), ...TAGGER_TYPES].map((value) => h("option", { value })));
}));
on("terms", "submit", () => save("POST"));
on("terms-replace", "click", () => save("PUT"));
onFiles("terms-file", async ([file]) => ($("terms-text").value = await textOf(file)));
