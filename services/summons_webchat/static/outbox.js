// Messages that the server has not shown back yet. They go in order, and outlast a reload.

import { button, byId, make } from "./dom.js";
import { entryElement } from "./entries.js";
import { backOff, Refusal, request } from "./server.js";

const STORAGE_KEY = `unsent ${location.pathname}`;

/** Each is { id, text, images, press }, with its element and how its sending stands. */
let unsent = [];
let sending = false;

export function resume() {
  JSON.parse(sessionStorage.getItem(STORAGE_KEY) ?? "[]").forEach(queue);
}

export function send(content) {
  // randomUUID is missing over plain HTTP.
  queue({ id: crypto.getRandomValues(new Uint32Array(3)).join("-"), images: [], ...content });
}

/** The transcript has this entry, so the server will deliver it. */
export function confirm(entry) {
  const item = unsent.find(({ message }) => entry.id === `visitor:${message.id}`);
  if (item) drop(item);
}

function queue(message) {
  const files = message.images.map((url) => ({ url, name: "Your image", image: true }));
  const element = entryElement({ kind: message.press ? "press" : "message", text: message.text, files });
  const note = element.appendChild(make("p", { className: "note" }));
  byId("unsent").append(element);
  unsent.push({ message, element, note, waiting: true });
  save();
  flush();
}

function drop(item) {
  item.element.remove();
  unsent = unsent.filter((other) => other !== item);
  save();
}

function save() {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(unsent.map(({ message }) => message)));
    window.onbeforeunload = null;
  } catch {
    // Images can exceed the quota. Then only this page has them, so leaving it takes a yes.
    window.onbeforeunload = (event) => event.preventDefault();
  }
}

async function flush() {
  if (sending) return;
  sending = true;
  for (let item, failures = 0; (item = unsent.find(({ waiting }) => waiting)); ) {
    try {
      await request(".", submission(item.message));
      item.waiting = false;
      item.note.replaceChildren();
      failures = 0;
    } catch (error) {
      if (error instanceof Refusal) {
        fail(item, error.message);
      } else {
        item.note.replaceChildren(`Not sent yet. ${error.detail ?? "Trying again…"}`);
        await backOff(failures++, error);
      }
    }
  }
  sending = false;
}

function submission({ id, text, images, press }) {
  return press ? { id, press } : { id, text, images: images.map((url) => url.split(",")[1]) };
}

function fail(item, reason) {
  item.waiting = false;
  item.note.replaceChildren(
    make("strong", {}, `Not sent. ${reason}`),
    button("plain", "Retry", () => {
      item.waiting = true;
      item.note.replaceChildren();
      flush();
    }),
    button("plain", "Discard", () => drop(item)),
  );
}
