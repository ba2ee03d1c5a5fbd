// A checkpoint's games as a table, to filter and search.

const SPLIT_NAMES = { train: "Train", id: "Held-out ID", ood: "Held-out OOD" };
const PAGE_ROWS = 12;
const FILTERS = {
  right: ["Full marks", (game) => game.score >= 100],
  wrong: ["Less than full marks", (game) => game.score < 100],
  forfeited: ["Forfeited", (game) => game.forfeit],
  fixed: ["Fixed: better than last time", (game) => game.earlier && game.score > game.earlier.score],
  broke: ["Broke: worse than last time", (game) => game.earlier && game.score < game.earlier.score],
};
const NO_REPEATS = "No game here was played at an earlier checkpoint. With held_out = \"fixed\" in the study, every checkpoint plays the same ones.";
const COLUMNS = { ...MARKING, summary: "Outcome" };

function gameName(lineage, t, game) {
  return `${lineage.id}/${t}/${game.split}/${game.index}`;
}

function gameTitle({ split, index: number, label }) {
  return [`${SPLIT_NAMES[split].replace("Held-out ", "")} game ${number}`, label].filter(Boolean).join(": ");
}

function scoreLabel({ score }) {
  return String(Math.round(10 * score) / 10);
}

function textsOf(game) {
  return { summary: game.summary, ...game.marking };
}

function matches(game, words) {
  const text = [gameTitle(game), game.forfeit, ...Object.values(textsOf(game))].join("\n").toLowerCase();
  return words.every((word) => text.includes(word));
}

function gameRow({ lineage, t, game: chosen }, game, columns) {
  const place = { split: game.split, game: game.index };
  const open = { ...cleared(STEP_KEYS), ...place, section: "replays" };
  const beside = { ...cleared(PLACE_KEYS, OTHER), ...onSide(OTHER, { ...lineage.place, checkpoint: t, ...place }), section: "replays" };
  const { earlier } = game;
  const history = earlier && earlier.score !== game.score && `was ${scoreLabel(earlier)}`;
  return html(
    "tr", { "aria-current": String(game === chosen) },
    html("th", { scope: "row" }, linkTo(open, gameTitle(game), { class: "open" }), html("small", {}, linkTo(beside, "set beside"))),
    columns.map((key) => html("td", { "data-heading": COLUMNS[key] }, html("div", {}, textsOf(game)[key] ?? ""))),
    html(
      "td", { "data-heading": "Score", class: lineage.percent && game.score < 100 ? "score lost" : "score" }, scoreLabel(game),
      history && html("small", {}, history), game.forfeit && html("small", {}, `forfeit: ${game.forfeit}`),
    ),
  );
}

function listView(picked, rows, page) {
  const columns = Object.keys(COLUMNS).filter((key) => rows.some((game) => textsOf(game)[key]));
  const [start, list] = [page * PAGE_ROWS, document.getElementById("list")];
  const turn = (text, to) => button({ class: "link", "data-key": text, disabled: to < 0 || to * PAGE_ROWS >= rows.length, click: () => change({ page: to + 1 }, list) }, text);
  return [
    html("div", { class: "table" }, html(
      "table", {},
      html("thead", {}, html("tr", {}, ["Game", ...columns.map((key) => COLUMNS[key]), "Score"].map((text) => html("th", {}, text)))),
      html("tbody", {}, rows.slice(start, start + PAGE_ROWS).map((game) => gameRow(picked, game, columns))),
    )),
    html(
      "p", { class: "pages muted" }, `${start + 1} to ${Math.min(rows.length, start + PAGE_ROWS)} of ${rows.length}`,
      rows.length > PAGE_ROWS && [turn("Previous", page - 1), turn("Next", page + 1)],
    ),
  ];
}

function showSplits({ at, split: open }) {
  const among = document.getElementById("among");
  const all = address.among === "all";
  const splits = Object.entries(at?.splits ?? {});
  const choice = (key, text, pressed, keys) => button({ "data-key": key, "aria-pressed": String(pressed), click: () => change({ page: null, ...keys }, among) }, text);
  redraw(among, [splits, open, all], () => [
    splits.map(([split, { score, games, planned }]) => choice(
      split, `${SPLIT_NAMES[split]}: ${games < planned ? `${games} of ` : ""}${counted(Math.max(games, planned), "game")}${games ? `, score ${score}` : ""}`,
      !all && split === open, { ...cleared(GAME_KEYS), split, among: null },
    )),
    splits.length > 1 && choice("all", "All", all, { among: "all" }),
  ]);
}

function showGames(picked) {
  const { lineage, t, games = [], game, split } = picked;
  showSplits(picked);
  const find = document.getElementById("find");
  if (find.value !== (address.find ?? "")) find.value = address.find ?? "";
  const words = find.value.toLowerCase().split(/\s+/);
  const found = games.filter((each) => (address.among === "all" || each.split === split) && matches(each, words));
  const filters = Object.entries(FILTERS).filter(([key]) => lineage?.percent || !["right", "wrong"].includes(key));
  const counted = filters.map(([key, [text, keeps]]) => [key, `${text} (${found.filter(keeps).length})`]);
  options(document.getElementById("show"), [["", `All games (${found.length})`], ...counted], address.show ?? "");
  const rows = found.filter(filters.find(([key]) => key === address.show)?.[1][1] ?? Boolean);
  const wanted = Math.trunc(address.page) - 1;
  const own = wanted >= 0 ? wanted : Math.floor(Math.max(0, rows.indexOf(game)) / PAGE_ROWS);
  const page = Math.min(own, Math.ceil(rows.length / PAGE_ROWS) - 1);
  const unpaired = ["fixed", "broke"].includes(address.show) && found.length > 0 && !found.some((each) => each.earlier);
  const none = games.length ? (unpaired ? NO_REPEATS : "No game matches.") : picked.missing;
  const visible = rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);
  redraw(document.getElementById("list"), [lineage?.id, t, visible, rows.length, rows.indexOf(game), none], () => (rows.length ? listView(picked, rows, page) : empty(none)));
}

document.getElementById("show")?.addEventListener("change", ({ target }) => change({ show: target.value, page: null }, target));
document.getElementById("find")?.addEventListener("input", ({ target }) => change({ find: target.value, page: null }, target, Boolean(address.find)));
