// Choosing a lineage, a checkpoint and games, which the inventory and the replays share.

const SPLIT_NAMES = { train: "Train", id: "ID", ood: "OOD" };
const [early, late] = ["early", "late"].map((id) => new Player(document.getElementById(id)));
const [readContents, readRound] = [latestOnly(), latestOnly()];
const lineagePickers = document.querySelectorAll("select.lineage");
const chosen = { lineage: 0, checkpoint: 0, games: [] };
let lineages = embedded("lineages");

function options(select, entries, value) {
  put(select, entries.map(([key, text]) => html("option", { value: key }, text)));
  select.value = value;
  select.hidden = !entries.length;
}

function scoreText({ score }) {
  return score === null ? "no score yet" : `score ${Math.round(score)}`;
}

function showTimeline() {
  const { checkpoints, colour } = lineages[chosen.lineage];
  const timeline = document.getElementById("timeline");
  const focused = timeline.contains(document.activeElement);
  put(timeline, checkpoints.map((at, t) => html(
    "button",
    {
      type: "button", title: `Checkpoint ${t}: ${scoreText(at)}`, "aria-pressed": String(t === chosen.checkpoint),
      style: `--colour: var(--colour${colour}); --score: ${Math.max(0, Math.min(100, at.score ?? 0))}`,
      click: () => choose(chosen.lineage, t),
    },
    html("i"), html("span", {}, String(t)),
  )));
  if (focused) timeline.children[chosen.checkpoint].focus();
}

// The address stays that of the checkpoint, and the arrow keys work at once.
function toGames(event) {
  event.preventDefault();
  late.root.focus({ preventScroll: true });
  document.getElementById("replays").scrollIntoView();
}

async function showRound() {
  const { lineage, checkpoint: t } = chosen;
  const { checkpoints } = lineages[lineage];
  const round = await readRound(checkpoints.length && `${lineage}/${t}/round`);
  const before = t && checkpoints[t - 1].score !== null ? ` (${Math.round(checkpoints[t - 1].score)} before this edit)` : "";
  put(document.getElementById("round"), round ? [
    html("h3", {}, `Checkpoint ${t}`),
    html("p", { class: "muted" }, `${scoreText(checkpoints[t])}${before} · ${checkpoints[t].cost} of learning so far · `, html("a", { href: "#replays", click: toGames }, "its games")),
    roundView(round, t),
  ] : html("p", { class: "empty" }, "This lineage has not begun."));
}

function listGames(player, t, game) {
  const title = ({ split, index, label }) => [`${SPLIT_NAMES[split]} game ${index}`, label].filter(Boolean).join(": ");
  // In a live run, the games may be newer than the rest of the page.
  const length = Math.max(lineages[chosen.lineage].checkpoints.length, chosen.games.length);
  const checkpoints = Array.from({ length }, (_, n) => [n, `Checkpoint ${n}`]);
  options(player.part(".checkpoint"), checkpoints, t);
  options(player.part(".game"), (chosen.games[t] ?? []).map((each) => [each.name, `${title(each)} · score ${Math.round(each.score)}`]), game?.name);
}

function seat(player, t, game) {
  listGames(player, t, game);
  return player.show(game);
}

// The nearest thing to another game: the same opening, or else the same opponent.
function counterpart(t, other) {
  const games = chosen.games[t] ?? [];
  const alike = games.filter((game) => game.split === other?.split && game.label === other.label);
  return alike.find((game) => game.index === other.index) ?? alike[0] ?? games.find((game) => game.split === "id") ?? games[0];
}

function checkpointOf(player) {
  return Number(player.part(".checkpoint").value);
}

function listLineages() {
  for (const picker of lineagePickers) options(picker, lineages.map(({ title }, n) => [n, title]), chosen.lineage);
  showTimeline();
}

// With no checkpoint, the inventory opens on the first edit and the replays on the last games.
async function choose(lineage, checkpoint) {
  const last = Math.max(0, lineages[lineage].checkpoints.length - 1);
  Object.assign(chosen, { lineage, checkpoint: Math.min(checkpoint ?? 1, last) });
  listLineages();
  showRound();
  chosen.games = (await readContents(String(lineage))).games;
  const t = checkpoint === undefined ? Math.max(0, chosen.games.findLastIndex((games) => games.length)) : chosen.checkpoint;
  const first = counterpart(0);
  const shown = t ? counterpart(t, first) : (chosen.games[0]?.find((game) => game !== first) ?? first);
  seat(late, t, shown);
  seat(early, 0, t ? counterpart(0, shown) : first);
}

function follow(hash) {
  const [, lineage, checkpoint] = hash.match(/^#checkpoint-(\d+)-(\d+)$/) ?? [];
  if (!lineages[lineage]) return false;
  if (location.hash !== hash) history.pushState(null, "", hash);
  choose(Number(lineage), Number(checkpoint));
  document.getElementById("inventory").scrollIntoView();
  return true;
}

for (const picker of lineagePickers) picker.addEventListener("change", () => choose(Number(picker.value)));
for (const [player, other] of [[early, late], [late, early]]) {
  player.part(".checkpoint").addEventListener("change", () => {
    seat(player, checkpointOf(player), counterpart(checkpointOf(player), other.game));
  });
  player.part(".game").addEventListener("change", ({ target }) => {
    const game = chosen.games[checkpointOf(player)].find(({ name }) => name === target.value);
    player.show(game);
    if (checkpointOf(other) !== checkpointOf(player)) seat(other, checkpointOf(other), counterpart(checkpointOf(other), game));
  });
}
document.addEventListener("click", (event) => {
  if (follow(event.target.closest("a")?.hash ?? "")) event.preventDefault();
});
addEventListener("hashchange", () => follow(location.hash));
if (!follow(location.hash)) choose(0);
