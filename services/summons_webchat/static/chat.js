// Keeps the page equal to the server's transcript.

import { complain, compose } from "./composer.js";
import { byId } from "./dom.js";
import { entryElement } from "./entries.js";
import * as outbox from "./outbox.js";
import { backOff, listen, Refusal, request } from "./server.js";

const WORKING_MS = 15_000; // a longer turn has a status line
const NEAR_END_PX = 60;

const [scroller, log, draft, earlier, working] = ["scroller", "log", "draft", "earlier", "working"].map(byId);
const shown = new Map(); // by position
let revision = 0;
let older = null; // the cursor of the page before those shown
let following = true;
let workingTimer;

function show(entry) {
  outbox.confirm(entry);
  const element = entryElement(entry, ({ label, command }) => send({ text: label, press: command }));
  Object.assign(element, { position: entry.position, entryId: entry.id });
  if (shown.has(entry.position)) {
    shown.get(entry.position).replaceWith(element);
  } else {
    // A catch-up comes in the order of changes, so an edited entry may follow later ones.
    let next = null;
    for (let e = log.lastElementChild; e?.position > entry.position; e = e.previousElementSibling) next = e;
    log.insertBefore(element, next);
  }
  shown.set(entry.position, element);
}

function onEntry(entry) {
  revision = entry.revision;
  if (entry.position < older) return; // an edit to something not on the page
  if (entry.kind === "answer" || entry.kind === "closing") draft.replaceChildren();
  if (!shown.has(entry.position)) setWorking(entry.kind === "message" || entry.kind === "opening");
  show(entry);
}

function onDraft({ agent, text, html }) {
  draft.replaceChildren(...(text ? [entryElement({ kind: "answer", agent, text, html })] : []));
}

function setWorking(isWorking) {
  working.hidden = !isWorking;
  clearTimeout(workingTimer);
  if (isWorking) workingTimer = setTimeout(setWorking, WORKING_MS, false);
}

function setConnection(text, state) {
  Object.assign(byId("connection"), { textContent: text, className: state });
}

function showPage({ items, next }) {
  // A screen reader should announce what is new, and not read out the past.
  log.setAttribute("aria-live", "off");
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  items.forEach(show);
  older = next;
  earlier.hidden = next === null;
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
  setTimeout(() => log.setAttribute("aria-live", "polite"));
}

async function stayConnected() {
  for (let failures = 0; ; await backOff(failures++)) {
    try {
      if (shown.size) {
        // With a new cookie, or a new agent on the link, our cursor is another conversation's.
        const { position, entryId } = log.lastElementChild;
        const { items } = await request(`history?before=${position + 1}`);
        if (items.at(-1)?.id !== entryId) return location.reload();
      } else {
        const page = await request("history");
        showPage(page);
        revision = Math.max(0, ...page.items.map((entry) => entry.revision));
        byId("welcome").hidden = false;
      }
      const ping = () => {
        failures = 0;
        setConnection("Connected", "connected");
      };
      await listen(revision, { entry: onEntry, draft: onDraft, ping });
    } catch (error) {
      if (error instanceof Refusal) {
        setConnection("Disconnected", "refused");
        return complain(error.message);
      }
    }
    draft.replaceChildren();
    setConnection("Reconnecting…", "");
  }
}

function send(content) {
  outbox.send(content);
  follow();
}

function follow() {
  following = true;
  scroller.scrollTop = scroller.scrollHeight;
}

// The page follows the conversation until the reader scrolls up. Growth alone never ends that.
let lastTop = 0;
scroller.onscroll = () => {
  const { scrollTop, scrollHeight, clientHeight } = scroller;
  following = scrollHeight - scrollTop - clientHeight < NEAR_END_PX || (following && scrollTop >= lastTop);
  lastTop = scrollTop;
  byId("latest").hidden = following;
};
const resizes = new ResizeObserver(() => following && follow());
resizes.observe(scroller);
resizes.observe(byId("column"));
byId("latest").onclick = follow;

earlier.onclick = async () => {
  earlier.disabled = true;
  await request(`history?before=${older}`).then(showPage, () => complain("Could not load them; try again."));
  earlier.disabled = false;
};

compose(send);
stayConnected();
outbox.resume();
