// What was said in a game, and how its work was marked.

function turnView(replay, n) {
  const turn = replay.turns[n];
  if (!turn) return html("p", { class: "muted" }, "This turn is left out of this file.");
  return [
    turn.reasoning && html("details", {}, html("summary", {}, "Reasoning"), html("blockquote", {}, turn.reasoning)),
    turn.text && html("blockquote", {}, turn.text),
    turn.calls.map((call) => [
      html("div", { class: "muted" }, call.name),
      html("pre", {}, call.input),
      call.result && html("pre", { class: call.error ? "result error" : "result" }, call.result),
    ]),
  ];
}

// Turns that the harness put first. The model saw the replies as its own, and did not write them.
function examplesView({ examples, example_count: count }) {
  return html(
    "details", { class: "examples", "data-key": "examples" },
    html("summary", {}, `${counted(count, "example turn")} from the inventory, shown before the prompt`),
    examples.map(({ prompt, reply }) => [html("pre", {}, prompt), html("blockquote", {}, reply)]),
    count > examples.length && html("p", { class: "muted" }, `Left out: ${count - examples.length} more.`),
  );
}

function transcriptView(replay) {
  const kept = Object.keys(replay.turns).map(Number);
  const missing = replay.turn_count - kept.length;
  return [
    replay.system && html("details", { "data-key": "system" }, html("summary", {}, "System prompt"), html("pre", {}, replay.system)),
    replay.example_count > 0 && examplesView(replay),
    html("h4", {}, "Prompt"), html("pre", {}, replay.prompt),
    kept.map((n) => [html("h4", {}, `Turn ${n + 1}`), turnView(replay, n)]),
    missing > 0 && html("p", { class: "muted" }, `Left out: ${counted(missing, "more turn")}.`),
    replay.actions.map((step) => [html("h4", {}, `Action ${step.move + 1}`), html("pre", {}, step.action || "(empty)"), gradeView(step)]),
    usedView(replay.used),
    replay.faults.length > 0 && [html("h4", {}, "Faults"), replay.faults.map((fault) => html("pre", { class: "result error" }, fault))],
  ];
}

function gradeView({ failures, note }) {
  return [
    failures.length > 0 && html("div", { class: "failure" }, `▼ ${failures.join(", ").replaceAll("_", " ")}`),
    note && html("div", {}, note),
  ];
}

function usedView(paths) {
  return [html("h4", {}, "Artifacts in use"), paths.length ? html("code", {}, paths.join(", ")) : "None"];
}

const MARKING = { input: "Input", answer: "Its answer", result: "What that gave", expected: "Right answer", reason: "The grader's reason" };

function workView(marking, files = {}, cause = "") {
  const texts = { ...marking, answer: marking?.answer || "(none)" };
  return [
    marking && Object.entries(MARKING).map(([key, title]) => texts[key] && [html("h4", {}, title), html("pre", { class: key }, texts[key])]),
    cause && [html("h4", {}, "Why it forfeited"), html("pre", { class: "result error" }, cause)],
    Object.entries(files).map(([title, text]) => [
      html("h4", {}, title), /^(diff|---) /.test(text) ? diffView(text) : html("pre", {}, text || "(nothing)"),
    ]),
  ];
}
