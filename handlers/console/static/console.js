// Local times, and a task page that keeps itself current. Every page works without this file.
const POLL_MS = 2000;

function showLocalTimes() {
  const formats = {
    clock: { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
    day: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  };
  for (const time of document.querySelectorAll("time[data-format]")) {
    time.textContent = new Date(time.dateTime).toLocaleString("en", formats[time.dataset.format]);
  }
}

async function refresh(shown) {
  const response = await fetch(`${shown.dataset.live}?unless=${shown.dataset.version}`);
  if (response.status === 401 || response.status === 404) return location.assign(shown.dataset.live);
  if (response.status !== 200) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("[data-live]");
  // What is up for approval never changes under the reader's finger.
  if (shown.dataset.decision && fresh.dataset.decision && fresh.dataset.decision !== shown.dataset.decision) {
    shown.querySelector("#outdated").hidden = false;
    return;
  }
  // A part whose content is the same stays, with its scroll position, selection and typed text.
  for (const part of fresh.querySelectorAll("[data-part]")) {
    const old = document.getElementById(part.id);
    if (old.dataset.part === part.dataset.part) continue;
    for (const fold of old.querySelectorAll("details[id]")) {
      part.querySelector(`#${fold.id}`)?.toggleAttribute("open", fold.open);
    }
    old.replaceWith(part);
  }
  Object.assign(shown.dataset, fresh.dataset);
  showLocalTimes();
}

showLocalTimes();
const live = document.querySelector("[data-live]");
while (live) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // While the bot restarts, the next round tries again.
  if (!document.hidden) await refresh(live).catch(console.warn);
}
