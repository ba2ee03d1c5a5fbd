// Under `plasticity view`, keeps the page up with the run and leaves the reader's place alone.

const PAUSE_MS = 2000;
const FOCUSABLE = "a, button, summary, [tabindex]";

function replaceSummary(old, summary) {
  for (const details of old.querySelectorAll("details[id]")) summary.querySelector(`#${CSS.escape(details.id)}`)?.toggleAttribute("open", details.open);
  const focused = [...old.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const inView = [...document.querySelectorAll("main section, main header")].find((each) => each.getBoundingClientRect().bottom > 0);
  const top = scrollY && inView?.getBoundingClientRect().top;
  old.replaceWith(summary);
  index = embedded("index");
  kept.clear();
  draw();
  hideTip();
  setUpCharts(summary);
  summary.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  const anchor = scrollY && inView && document.getElementById(inView.id);
  if (anchor) scrollBy({ top: anchor.getBoundingClientRect().top - top, behavior: "instant" });
}

async function fetchText(path) {
  const reply = await fetch(path);
  if (!reply.ok) throw new Error(await reply.text());
  return reply.text();
}

async function refresh() {
  const old = document.getElementById("summary");
  if ((await fetchText("stamp")) === old.dataset.stamp) return;
  replaceSummary(old, new DOMParser().parseFromString(await fetchText("."), "text/html").getElementById("summary"));
}

async function watch() {
  const began = performance.now();
  const notice = document.getElementById("offline");
  if (!document.hidden) {
    const connected = await refresh().then(() => true, () => false);
    if (connected && !notice.hidden) draw();
    notice.hidden = connected;
  }
  // A large run is slow to read, and watching it should not take the machine from it.
  setTimeout(watch, PAUSE_MS + 4 * (performance.now() - began));
}

if (document.getElementById("offline")) setTimeout(watch, PAUSE_MS);
