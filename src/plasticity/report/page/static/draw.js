// Draws the page from its address.

const players = Object.entries({ chosen: CHOSEN, other: OTHER }).flatMap(([id, side]) => {
  const root = document.getElementById(id);
  return root ? [new Player(root, side)] : [];
});
let drawings = 0;

function toLineage(side, lineage, checkpoint) {
  const kept = lineage.checkpoints[checkpoint] ? checkpoint : null;
  const place = { ...cleared(PLACE_KEYS, side), ...onSide(side, { ...lineage.place, checkpoint: kept }) };
  return side === CHOSEN ? { ...place, file: null, page: null } : place;
}

function toCheckpoint(side, checkpoint) {
  const lineage = locate(requested(LINEAGE_KEYS.some((key) => address[side + key]) ? side : CHOSEN)).lineage;
  return { ...cleared(GAME_KEYS, side), ...onSide(side, { ...lineage?.place, checkpoint }), ...(side === CHOSEN && { page: null }) };
}

function showPickers(root, { lineage, t }) {
  const titles = index.lineages.map(({ id, title }) => [id, title]);
  for (const picker of root.querySelectorAll("select.lineage")) options(picker, titles, lineage?.id);
  const names = (lineage?.checkpoints ?? []).map(({ name }, n) => [n, name]);
  for (const picker of root.querySelectorAll("select.checkpoint")) options(picker, names, t);
}

// Adds a checkpoint's games, and the one that the address names or else that `prefer` likes.
async function pickGame(place, prefer = () => null) {
  if (place.missing) return place;
  const { lineage, t, keys } = place;
  let games;
  try {
    ({ games } = await record(`${lineage.id}/${t}/games`));
  } catch (error) {
    return { ...place, missing: error.message };
  }
  const named = keys.split ?? (keys.game === undefined ? null : lineage.scored);
  const among = games.filter(({ split }) => split === (named ?? split));
  const whole = among.filter((game) => isHeld(gameName(lineage, t, game)));
  const usual = (some) => prefer(some) ?? some.find(({ split }) => split === lineage.scored) ?? some[0];
  const game = keys.game === undefined ? (usual(whole) ?? usual(among)) : among.find(({ index: n }) => String(n) === keys.game);
  const missing = keys.game === undefined ? "No such game has finished." : `This checkpoint has no ${named} game ${keys.game}.`;
  return { ...place, games, game, split: game?.split ?? named ?? lineage.scored, missing: game ? "" : missing };
}

// Unless the address names it, this is the same case when it was last played, or else a game against
// the same opponent at checkpoint 0. Beside a game of checkpoint 0, it is one of the last checkpoint.
function pickOtherGame({ lineage, t, game }) {
  const keys = requested(OTHER);
  const { earlier } = game ?? {};
  if (!LINEAGE_KEYS.some((key) => keys[key]) && lineage) {
    Object.assign(keys, lineage.place, earlier ? { checkpoint: earlier.checkpoint, split: earlier.split, game: String(earlier.index) } : { checkpoint: t ? 0 : undefined });
  }
  const place = locate(keys);
  return pickGame(place, (games) => {
    const alike = games.filter((each) => each.split === game?.split && !(place.lineage === lineage && place.t === t && each.index === game.index));
    const twins = alike.filter((each) => each.label === game.label);
    return twins.find((each) => each.index === game.index) ?? twins[0] ?? alike[0];
  });
}

function draw() {
  return busyWith("address", drawAddress());
}

async function drawAddress() {
  const mine = ++drawings;
  // An answer that comes after a later drawing has begun is dropped.
  const unlessStale = async (reading) => {
    await reading.catch(() => {});
    return mine === drawings ? reading : new Promise(() => {});
  };
  const place = locate(requested(CHOSEN));
  showTabs(place);
  if (!players.length) return;
  for (const controls of document.querySelectorAll(".controls")) showPickers(controls, place);
  showMean(place);
  showTimeline(place);
  const inventory = async () => {
    if (place.missing) throw new Error(place.missing);
    await Promise.all([showRound(place, unlessStale), showFiles(place, unlessStale)]);
  };
  const games = async () => {
    const chosen = await unlessStale(pickGame(place));
    showGames(chosen);
    const showing = players[0].show(chosen, unlessStale);
    await Promise.all([showing, players[1].show(await unlessStale(pickOtherGame(chosen)), unlessStale)]);
  };
  await Promise.all([inventory().catch(showNoInventory), games()]);
}

function showNoInventory(error) {
  redraw(document.getElementById("round"), error.message, () => problem(error));
  for (const id of ["files", "file"]) redraw(document.getElementById(id), null, () => null);
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("select[data-side]") || !target.value) return;
  const { side } = target.dataset;
  const lineage = index.lineages.find(({ id }) => id === target.value);
  change(lineage ? toLineage(side, lineage, address[`${side}checkpoint`]) : toCheckpoint(side, target.value), target);
});

history.replaceState({}, "");
arrive();
