// A round of reflection: its account, its diffs and the attempts that were rejected.

const DIFF_LINES = { "+": "added", "-": "removed", "@": "place" };

function changeView(change, open) {
  const counts = change.diff ? `, +${change.added} −${change.removed}` : "";
  const lines = change.diff.split("\n").map((line) => html("span", { class: DIFF_LINES[line[0]] ?? "" }, line || " "));
  return html(
    "details", { class: "change", open: open && Boolean(change.diff) },
    html("summary", {}, html("code", {}, change.path), html("span", { class: "muted" }, change.status + counts)),
    change.diff && html("pre", { class: "diff" }, lines),
  );
}

function rejectedView(edit) {
  return html(
    "div", { class: "rejected" },
    html("h4", {}, `Attempt ${edit.number} was rejected`),
    html("ul", {}, edit.problems.map((problem) => html("li", {}, problem))),
    edit.explanation && html("blockquote", {}, edit.explanation),
    edit.changes.map((change) => changeView(change, false)),
  );
}

function artifactsView(artifacts) {
  const items = artifacts.map(({ id, kind, description, paths }) => html(
    "li", {}, html("code", {}, id), ` ${description} `, html("span", { class: "muted" }, [kind, ...paths].join(" · ")),
  ));
  return html("details", {}, html("summary", {}, "All artifacts at this checkpoint"), html("ul", { class: "artifacts" }, items));
}

function roundView({ accepted, rejected, artifacts }, t) {
  const unchanged = t ? "The inventory stayed as it was." : "The inventory starts empty.";
  return [
    accepted.explanation && [html("h4", {}, "The reflector's own account"), html("blockquote", {}, accepted.explanation)],
    accepted.changes.length
      ? [html("h4", {}, t ? "What changed" : "What it starts with"), accepted.changes.map((change, n) => changeView(change, n === 0))]
      : html("p", { class: "empty" }, unchanged),
    rejected.map(rejectedView),
    artifacts.length > 0 && artifactsView(artifacts),
  ];
}
