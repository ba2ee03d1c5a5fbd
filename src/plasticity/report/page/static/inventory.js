// A checkpoint: its score, and the round that made it, with its diffs and its rejected attempts.

const DIFF_LINES = { "+": "added", "-": "removed", "@": "place" };

function diffView(text) {
  return html("pre", { class: "diff" }, text.split("\n").map((line) => html("span", { class: DIFF_LINES[line[0]] ?? "" }, line || " ")));
}

function changeView(change, open, key) {
  const counts = change.diff ? `, +${change.added} −${change.removed}` : "";
  return html(
    "details", { class: "change", "data-key": `${key}/${change.path}`, open: open && Boolean(change.diff) },
    html("summary", {}, html("code", {}, change.path), html("span", { class: "muted" }, change.status + counts)),
    change.diff && diffView(change.diff),
  );
}

function rejectedView(edit, key) {
  return html(
    "div", { class: "rejected" },
    html("h4", {}, `Attempt ${edit.number} was rejected`),
    html("ul", {}, edit.problems.map((problem) => html("li", {}, problem))),
    edit.explanation && html("blockquote", {}, edit.explanation),
    edit.changes.map((change) => changeView(change, false, `${key}/${edit.number}`)),
  );
}

function artifactsView(artifacts) {
  const items = artifacts.map(({ id, kind, description, paths }) => html(
    "li", {}, html("code", {}, id), ` ${description} `, html("span", { class: "muted" }, [kind, ...paths].join(" · ")),
  ));
  return html("details", { "data-key": "artifacts" }, html("summary", {}, "All artifacts at this checkpoint"), html("ul", { class: "artifacts" }, items));
}

function roundView({ accepted, rejected, artifacts }, t, key) {
  const unchanged = t ? "The inventory stayed as it was." : "The inventory starts empty.";
  return [
    accepted.explanation && [html("h4", {}, "The learner's account of this edit"), html("blockquote", {}, accepted.explanation)],
    accepted.changes.length
      ? [html("h4", {}, t ? "What changed" : "What it starts with"), accepted.changes.map((change, n) => changeView(change, n === 0, key))]
      : empty(unchanged),
    rejected.map((edit) => rejectedView(edit, key)),
    artifacts.length > 0 && artifactsView(artifacts),
  ];
}

// Short games end first, so there is no score until all are played.
function scoreOf(lineage, t) {
  const split = lineage.checkpoints[t]?.splits[lineage.scored];
  return split && split.games >= split.planned ? split.score : null;
}

function scoreText(lineage, t) {
  return scoreOf(lineage, t) === null ? "no score yet" : `score ${scoreOf(lineage, t)}`;
}

function showTimeline({ lineage, t }) {
  const timeline = document.getElementById("timeline");
  redraw(timeline, [lineage, t], () => {
    const scores = (lineage?.checkpoints ?? []).map((_, n) => Number(scoreOf(lineage, n)));
    const top = Math.max(100, ...scores);
    return scores.map((score, n) => button(
      {
        title: `${lineage.checkpoints[n].name}: ${scoreText(lineage, n)}`, "aria-pressed": String(n === t), "data-key": n,
        style: `--colour: var(--colour${lineage.colour}); --score: ${Math.max(0, (100 * score) / top)}`,
        click: () => change(toCheckpoint(CHOSEN, n), timeline),
      },
      lineage.percent && html("b", {}, scoreOf(lineage, n)), html("i"), html("span", {}, lineage.checkpoints[n].name.replace("Checkpoint ", "")),
    ));
  });
}

// A point of a curve may be a mean. This gives that same number, and the way to each part of it.
function showMean({ lineage, t }) {
  const open = openMean();
  const means = index.means.filter(({ lineages }) => lineages.includes(index.lineages.indexOf(lineage)));
  const mean = means.find(({ tab }) => open && tab.mean === open) ?? means.find(({ tab }) => tab.task);
  const parts = (mean?.lineages ?? []).map((n) => index.lineages[n]).filter((each) => each.checkpoints[t]);
  redraw(document.getElementById("mean"), [mean, parts, t], () => mean?.scores[t] && html(
    "p", {}, `At checkpoint ${t}, ${mean.agent} scores `, html("b", {}, mean.scores[t]), ` as a mean over ${mean.over}: `,
    parts.map((each, n) => [n > 0 && "; ", linkTo({ ...toLineage(CHOSEN, each, t), section: "inventory" }, each.title), `, ${scoreText(each, t)}`]), ".",
  ));
}

async function showRound({ lineage, t, at }, unlessStale) {
  const name = `${lineage.id}/${t}/round`;
  const round = await unlessStale(record(name));
  const before = t && scoreOf(lineage, t - 1) !== null ? ` (${scoreOf(lineage, t - 1)} before this edit)` : "";
  const facts = [lineage.title, scoreText(lineage, t) + before, at.cost && `${at.cost} of learning so far`].filter(Boolean);
  const games = { ...cleared(["split", "among", "show", "find", "page", ...GAME_KEYS]), section: "games" };
  redraw(document.getElementById("round"), [name, facts, round], () => [
    html("h3", {}, at.name),
    html("p", { class: "muted" }, `${facts.join(" · ")} · `, linkTo(games, "its games")),
    roundView(round, t, name),
  ]);
}
