// How one entry looks. Only the server's rendered Markdown is ever parsed as HTML.

import { button, make } from "./dom.js";

const isVisitors = (entry) => entry.kind === "message" || entry.kind === "press";

export function entryElement(entry, press) {
  const { kind, agent, text, html, at, files = [], buttons = [] } = entry;
  const offers = buttons.map((offer) => button("button", offer.label, () => press(offer)));
  return make(
    "article",
    { className: `entry ${kind}` },
    isVisitors(entry) && make("h2", { className: "visually-hidden" }, "You"),
    kind === "answer" && make("h2", {}, agent, at && time(at)),
    text && (isVisitors(entry) ? make("p", { className: "bubble", dir: "auto" }, text) : prose(html)),
    files.length && make("div", { className: "files" }, ...files.map(fileElement)),
    offers.length && make("div", { className: "offers" }, ...offers),
  );
}

function prose(html) {
  const element = make("div", { className: "prose", dir: "auto", innerHTML: html });
  // Browsers offer the clipboard only over HTTPS and on loopback.
  if (navigator.clipboard) element.querySelectorAll("pre").forEach(addCopyButton);
  return element;
}

function addCopyButton(block) {
  const code = block.textContent;
  const copy = button("copy", "Copy", async () => {
    await navigator.clipboard.writeText(code);
    copy.textContent = "Copied";
    setTimeout(() => (copy.textContent = "Copy"), 1500);
  });
  block.append(copy);
}

function time(at) {
  const moment = new Date(at);
  const today = moment.toDateString() === new Date().toDateString();
  const shown = moment.toLocaleString([], { timeStyle: "short", dateStyle: today ? undefined : "medium" });
  return make("time", { dateTime: at }, shown);
}

function fileElement({ id, name, size, image, url = `files/${id}` }) {
  if (image) {
    return make("a", { href: url, target: "_blank" }, make("img", { src: url, alt: name }));
  }
  const details = make("small", {}, `${readable(size)} · Download`);
  return make("a", { className: "download", href: url }, make("span", {}, name), details);
}

export function readable(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${+(bytes / 2 ** 20).toFixed(1)} MiB`;
}
