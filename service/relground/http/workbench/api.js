// Calls to the server, and asking for its key.

import { $, on } from "./dom.js";

const KEY = "relground-key";
let asking;

function askForKey(reason) {
  asking ??= new Promise((resolve) => {
    const dialog = $("key-dialog");
    $("key-reason").textContent = reason;
    $("change-key").hidden = false;
    dialog.returnValue = $("key").value = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(KEY, $("key").value.trim());
      asking = undefined;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

/** The answer's JSON, with its `etag`. A refusal is thrown, with the server's `code`. */
export async function call(method, path, body, { signal, etag } = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const headers = { ...(key && { Authorization: `Bearer ${key}` }), ...(etag && { "If-Match": etag }) };
    const request = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" };
    const response = await fetch(`v1/${path}`, request).catch((error) => {
      throw signal?.aborted ? error : new Error("The server does not answer; check that it runs.");
    });
    const answer = await response.json().catch(() => signal?.throwIfAborted());
    if (response.ok && answer) return { ...answer, etag: response.headers.get("ETag") };
    const { code, message, field } = answer?.error ?? { message: `The server answered ${response.status}.` };
    if (code === "unauthorized") {
      const reason = key ? "The server refused that key." : "This server needs its API key.";
      if (key !== sessionStorage.getItem(KEY) || (await askForKey(reason))) continue;
    }
    const place = field?.replace(/^rules\[0\]\.?/, "");
    throw Object.assign(new Error(place ? `${place}: ${message}` : message), { code });
  }
}

$("change-key").hidden = !sessionStorage.getItem(KEY);
on("change-key", "click", async () => (await askForKey("Use another key.")) && dispatchEvent(new Event("rules")));
