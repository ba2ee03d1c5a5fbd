// Under `plasticity view`, keeps the page up with the run and leaves the reader's place alone.

const PAUSE_MS = 2000;

async function refresh() {
  const old = document.getElementById("summary");
  if ((await (await fetch("stamp")).text()) === old.dataset.stamp) return;
  const page = new DOMParser().parseFromString(await (await fetch(".")).text(), "text/html");
  const summary = page.getElementById("summary");
  for (const details of old.querySelectorAll("details[id]")) page.getElementById(details.id)?.toggleAttribute("open", details.open);
  old.replaceWith(summary);
  showTabs(summary);
  setUpCharts(summary);
  lineages = embedded("lineages");
  if (!early.game && !late.game) return choose(chosen.lineage);
  listLineages();
  const { lineage } = chosen;
  const { games } = await record(String(lineage));
  if (lineage !== chosen.lineage) return;
  chosen.games = games;
  for (const player of [early, late]) listGames(player, checkpointOf(player), player.game);
}

async function watch() {
  const began = performance.now();
  const status = await (document.hidden ? Promise.resolve() : refresh()).then(() => "live", () => "not connected");
  put(document.getElementById("live"), status);
  // A large run is slow to read, and watching it should not take the machine from it.
  setTimeout(watch, PAUSE_MS + 4 * (performance.now() - began));
}

if (!packed) setTimeout(watch, PAUSE_MS);
