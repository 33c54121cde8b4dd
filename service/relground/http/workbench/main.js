// The page's frame: its views, and what the server is running.

import { call } from "./api.js";
import { $, fill, h, latest } from "./dom.js";
import { announce, listen } from "./state.js";
import "./try.js";
import "./patterns.js";
import "./rules.js";
import "./terms.js";
import "./history.js";

function showView() {
  const views = [...document.querySelectorAll("[data-view]")];
  const chosen = views.find((view) => `#${view.dataset.view}` === location.hash) ?? views[0];
  for (const view of views) view.hidden = view !== chosen;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${chosen.dataset.view}` ? "page" : null;
  }
}

listen("hashchange", showView);
listen("rules", latest(async (signal) => {
  const [info, { relations }] = await Promise.all(["info", "relations"].map((path) => call("GET", path, undefined, { signal })));
  fill($("info"), `${info.model} · rules version ${info.rules_version}`);
  fill($("relation-names"), [...relations.map((one) => one.name), "no_relation"].map((value) => h("option", { value })));
}));
showView();
announce("rules");
