// Local times, forms that act once, and pages that keep themselves current. Every page works without this.
import { enhanceComposing } from "./compose.js";
import { keepCurrent, showLocalTimes } from "./live.js";

showLocalTimes();
enhanceComposing();
const live = document.querySelector("[data-live]");
const send = live && keepCurrent(live);

addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if (!(send && form.matches("[data-in-place]"))) return;
  event.preventDefault();
  await send(form, event.submitter);
  form.ariaBusy = null;
});

// A page that the browser brings back from its memory is as it was left.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.forms) form.ariaBusy = null;
  document.querySelector("form[role=search]")?.reset();
});
