// The page's one state, which is the part of its address after the "#". Controls only change it,
// and draw.js draws everything from it. A key that is absent takes its default.
//
//   agent, task, lineage, run   which lineage; `run` only where several runs hold the agent
//   checkpoint, split, game     which game
//   step, or move               where in it: a step of the replay, or one of the agent's moves
//   keys                        NetHack: every key is shown, from this move on
//   other.agent, other.task...  all of the above, for the game beside it
//   mean, labels                an open tab of combined tasks, or of a judge's labels
//   file                        an open file of the inventory
//   among, show, find, page     the list of games: all splits, a filter, a search, its page
//   section                     where the page opens

const LINEAGE_KEYS = ["agent", "task", "lineage", "run"];
const STEP_KEYS = ["step", "move", "keys"];
const GAME_KEYS = ["game", ...STEP_KEYS];
const PLACE_KEYS = [...LINEAGE_KEYS, "checkpoint", "split", ...GAME_KEYS];
const [CHOSEN, OTHER] = ["", "other."];

let index = embedded("index");
let address = parse(location.hash);

function parse(hash) {
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

function hashOf(keys) {
  return `#${new URLSearchParams(Object.entries(keys).filter(([, value]) => (value ?? "") !== ""))}`;
}

function cleared(keys, side = CHOSEN) {
  return Object.fromEntries(keys.map((key) => [side + key, null]));
}

function onSide(side, keys) {
  return Object.fromEntries(Object.entries(keys).map(([key, value]) => [side + key, value]));
}

// What the address says of one side, with the defaults of a page that has just been opened.
function requested(side) {
  const keys = Object.fromEntries(PLACE_KEYS.map((key) => [key, address[side + key]]));
  if (side === OTHER || LINEAGE_KEYS.some((key) => keys[key]) || address.mean) return keys;
  return { ...keys, ...index.home };
}

function openMean() {
  return address.mean ?? requested(CHOSEN).mean;
}

function isNamedBy(lineage, keys) {
  return LINEAGE_KEYS.every((key) => !keys[key] || (lineage.place[key] ?? keys[key]) === keys[key]);
}

// A lineage and its checkpoint `t`. What the address names is found, or else `missing` says so.
function locate(keys) {
  const mean = index.means.find((each) => each.tab.mean && each.tab.mean === openMean() && each.agent === keys.agent);
  const lineage = [...(mean?.lineages ?? []).map((n) => index.lineages[n]), ...index.lineages].find((each) => isNamedBy(each, keys));
  if (!lineage) {
    const names = LINEAGE_KEYS.filter((key) => keys[key]).map((key) => `${key} “${keys[key]}”`);
    return { keys, missing: `This report has no ${names.join(" with ")}.` };
  }
  const { checkpoints } = lineage;
  const played = checkpoints.findLastIndex(({ splits }) => Object.values(splits).some(({ games }) => games));
  const t = keys.checkpoint === undefined ? Math.max(0, played) : Number(keys.checkpoint);
  const missing = checkpoints[t] ? "" : checkpoints.length ? `${lineage.title} has no checkpoint ${keys.checkpoint}.` : "This lineage has not begun.";
  return { keys, lineage, t, at: checkpoints[t], missing };
}

// The address with its defaults written out, so that it shows the same after the run has grown.
function fullAddress() {
  const { lineage, t } = locate(requested(CHOSEN));
  return { ...(lineage && { ...lineage.place, checkpoint: t }), ...address, mean: openMean() };
}

function hrefFor(changes) {
  return hashOf({ ...fullAddress(), ...changes });
}

function linkTo(changes, text, attributes = {}) {
  // The address is worked out again when it is used, since other keys may have changed by then.
  const renew = ({ currentTarget }) => currentTarget.setAttribute("href", hrefFor(changes));
  return html("a", { href: hrefFor(changes), pointerdown: renew, focus: renew, click: renew, ...attributes }, text);
}

let rewriting;

// Small steps replace the entry in the browser's history, so that Back undoes a choice.
function write(hash, replace) {
  address = parse(hash);
  clearTimeout(rewriting);
  try {
    if (hash !== location.hash) history[replace ? "replaceState" : "pushState"]({}, "", hash);
  } catch {
    // Browsers refuse very many changes in a row, which a dragged slider makes.
  }
  if (hashOf(parse(location.hash)) !== hashOf(address)) rewriting = setTimeout(write, 1000, hash, replace);
}

// For a control, which stays where it is on the screen.
function change(changes, control, replace = false) {
  const section = control?.closest("section, header, #files")?.id;
  write(hrefFor({ ...changes, section }), replace);
  keepingInPlace(control, draw);
}

// For a link, which leads to its section.
function follow(hash) {
  const keys = parse(hash);
  write(Object.keys(keys).join() === "section" ? hashOf({ ...address, ...keys }) : hash, false);
  return arrive();
}

let readerActions = 0;
for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => readerActions++, { capture: true, passive: true });

async function arrive() {
  const section = document.getElementById(address.section);
  const drawing = draw();
  if (!section) return;
  // The keyboard goes on from where the eye is.
  const start = section.querySelector(".player") ?? Object.assign(section, { tabIndex: -1 });
  start.focus({ preventScroll: true });
  section.scrollIntoView({ behavior: "instant" });
  const [before, hash] = [readerActions, location.hash];
  await drawing;
  // What has been drawn above may have pushed it down. A reader who has moved on is left alone.
  if (hash === location.hash && readerActions === before) section.scrollIntoView({ behavior: "instant" });
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link.hash);
});

// After Back the browser restores the scroll. An address that was typed has no state.
addEventListener("popstate", ({ state }) => {
  clearTimeout(rewriting);
  address = parse(location.hash);
  if (state || !address.section) draw();
  else arrive();
});
