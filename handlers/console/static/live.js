// A page that keeps itself current, sends its forms in place, and says when it has lost the bot.
import { showAttached } from "./compose.js";

const PAUSE_MS = 2000;
const POLL_PATIENCE_MS = 10_000;
const SEND_PATIENCE_MS = 120_000;
const FORMATS = {
  clock: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  day: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
};
const TYPED = "textarea, input[id]";
const FIELDS = `${TYPED}, select[id]`;
const byId = (id) => document.getElementById(id);

export function showLocalTimes() {
  const language = document.documentElement.lang;
  for (const time of document.querySelectorAll("time[data-format][datetime]")) {
    const at = new Date(time.dateTime);
    time.textContent = at.toLocaleString(language, FORMATS[time.dataset.format]);
    time.title = at.toLocaleString(language);
  }
}

async function load(address, options, patience) {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(patience) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { response, page, fresh: page.querySelector("[data-live]") };
}

// By id. A field that an update took away comes back with what it held.
const fields = new Map();

// The new part takes over what was unfolded, typed and focused in the old one.
function replacePart(old, part) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  old.replaceWith(part);
  for (const fold of old.querySelectorAll("details[id]")) byId(fold.id)?.toggleAttribute("open", fold.open);
  for (const field of old.querySelectorAll(FIELDS)) fields.set(field.id, field);
  for (const field of part.querySelectorAll(FIELDS)) fields.has(field.id) && field.replaceWith(fields.get(field.id));
  for (const form of part.querySelectorAll("form.compose")) showAttached(form);
  if (focused) (focused.isConnected ? focused : part).focus({ preventScroll: true });
}

/** Gives a function that takes out of the field what it holds now, and leaves what has been added since. */
function clearLater(field) {
  const [text, files] = [field.value, [...(field.files ?? [])]];
  return () => {
    if (field.files) {
      const added = new DataTransfer();
      for (const file of field.files) if (!files.includes(file)) added.items.add(file);
      field.files = added.files;
    } else if (text && field.value.startsWith(text)) field.value = field.value.slice(text.length).trimStart();
  };
}

/** Starts polling, and gives the function that sends one of the page's forms. */
export function keepCurrent(shown) {
  let once = document.querySelector("meta[name=once]").content;
  let contact = new Date();
  // A poll that overlapped a form's sending is dropped: it may be older than the answer, or replace the form.
  let [started, ended] = [0, 0];

  function show(fresh) {
    // A refusal is about the task as it stood.
    if (fresh.dataset.status !== shown.dataset.status) tell();
    for (const part of fresh.querySelectorAll("[data-part]")) {
      const old = byId(part.id);
      if (old.dataset.part !== part.dataset.part) replacePart(old, part);
    }
    for (const field of shown.querySelectorAll("[name=once]")) field.value = once;
    Object.assign(shown.dataset, fresh.dataset);
    byId("outdated").hidden = true;
    showLocalTimes();
  }

  function tell(...nodes) {
    byId("notice").querySelector("[data-refusal]").replaceChildren(...nodes);
    byId("notice").hidden = !nodes.length;
  }

  function showContact(isLost) {
    if (!isLost) contact = new Date();
    if (isLost === !byId("lost").hidden) return;
    byId("lost").querySelector("time").dateTime = contact.toISOString();
    byId("lost").hidden = !isLost;
    shown.classList.toggle("stale", isLost);
    showLocalTimes();
  }

  async function poll() {
    const endedBefore = ended;
    const headers = { "X-Shown-Version": shown.dataset.version ?? "" };
    const { response, fresh } = await load(location.href, { headers }, POLL_PATIENCE_MS);
    if (response.status >= 500) throw new Error(response.statusText);
    showContact(false);
    const isTyping = [...shown.querySelectorAll(TYPED)].some((field) => field.value);
    const isOut = response.status === 401;
    byId("signed-out").hidden = !(isOut && isTyping);
    if (response.status === 404 || (isOut && !isTyping)) return location.reload();
    if (!fresh || started !== endedBefore) return;
    // What is up for a decision never changes under the reader's finger.
    const [was, is] = [shown.dataset.decision, fresh.dataset.decision];
    if (was && is && was !== is) byId("outdated").hidden = false;
    else show(fresh);
  }

  async function send(form, submitter) {
    started += 1;
    const options = { method: "POST", body: new FormData(form, submitter) };
    const typed = [...form.querySelectorAll(TYPED)];
    const clearings = typed.map(clearLater);
    const answer = await load(form.getAttribute("action"), options, SEND_PATIENCE_MS).catch(() => null);
    ended += 1;
    const refusal = answer?.page.querySelector("[data-refusal]");
    if (!refusal) return tell(byId("notice").dataset.unsent);
    const { response, page, fresh } = answer;
    if (response.ok) {
      once = page.querySelector("meta[name=once]").content;
      for (const clear of clearings) clear();
      if (form.matches(".compose")) showAttached(form);
      if (new URL(response.url).pathname !== location.pathname) {
        // Leaving would lose what was typed meanwhile. The next poll lists the new task here.
        return typed.some((field) => field.value) ? tell() : location.assign(response.url);
      }
    }
    if (fresh) show(fresh);
    tell(...(response.ok ? [] : refusal.childNodes));
  }

  async function pollForEver() {
    if (!document.hidden) await poll().catch(() => showContact(true));
    setTimeout(pollForEver, Number(shown.dataset.pause ?? PAUSE_MS));
  }

  setTimeout(pollForEver, PAUSE_MS);
  addEventListener("offline", () => showContact(true));
  shown.querySelector("[data-dismiss]").addEventListener("click", () => tell());
  return send;
}
