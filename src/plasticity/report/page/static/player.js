// One game: its board, slider, commentary and transcript.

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

function transcriptView(replay) {
  const kept = Object.keys(replay.turns).map(Number);
  const missing = replay.turn_count - kept.length;
  return [
    html("h4", {}, "Prompt"), html("pre", {}, replay.prompt),
    kept.map((n) => [html("h4", {}, `Turn ${n + 1}`), turnView(replay, n)]),
    missing > 0 && html("p", { class: "muted" }, `${missing} more turns are left out.`),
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

function stepView(replay, n) {
  const step = replay.steps[n];
  const own = replay.steps.slice(0, n + 1).findLast((each) => each.turn !== null);
  const mover = step.move !== null ? "Agent" : own ? "Opponent" : "Opening";
  const what = step.action ? `${mover}: ${step.action}` : "Start";
  const facts = [`step ${n} of ${replay.steps.length - 1}`, step.caption].filter(Boolean).join(" · ");
  return [
    html("p", {}, html("b", {}, what), " ", html("span", { class: "muted" }, facts)),
    gradeView(step),
    own && [
      usedView(replay.used.slice(0, own.used)),
      html("h4", {}, `The agent's turn ${own.turn + 1} of ${replay.turn_count}`),
      turnView(replay, own.turn),
    ],
  ];
}

class Player {
  constructor(root) {
    this.root = root;
    this.read = latestOnly();
    this.slider = this.part("input");
    this.slider.addEventListener("input", () => this.go(this.step));
    this.part(".back").addEventListener("click", () => this.go(this.step - 1));
    this.part(".forward").addEventListener("click", () => this.go(this.step + 1));
    this.part(".transcript").addEventListener("toggle", () => this.showTranscript());
    root.addEventListener("keydown", (event) => this.press(event));
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  get step() {
    return Number(this.slider.value);
  }

  press(event) {
    const to = { ArrowLeft: this.step - 1, ArrowRight: this.step + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined || event.altKey || event.metaKey || event.target.matches("select")) return;
    event.preventDefault();
    this.go(to);
  }

  // `part` names a stretch of the game with every key, which only a server has.
  async show(game, part = "") {
    this.game = game;
    const replay = (this.replay = await this.read(game && game.name + part));
    const steps = replay?.steps ?? [];
    const forfeit = game?.forfeit ? ` (forfeit: ${game.forfeit})` : "";
    const absent = packed ? "This file holds no game of this checkpoint." : "No game has finished yet.";
    put(this.part(".outcome"), game ? `${game.summary || `score ${game.score}`}${forfeit}` : absent);
    this.part(".stage").hidden = !steps.length;
    this.part(".transcript").hidden = !replay;
    this.part(".transcript").open = !steps.length;
    this.part(".evaluation").hidden = steps.every((step) => step.evaluation === null);
    this.slider.max = Math.max(0, steps.length - 1);
    put(this.part(".mistakes"), steps.map((step, n) => step.failures.length > 0 && this.mistake(step, n)));
    this.showTranscript();
    this.go(part ? 0 : steps.findIndex((step) => step.move !== null));
    this.root.dataset.game = game?.name ?? "";
  }

  mistake(step, n) {
    const style = `left: ${(100 * n) / Math.max(1, this.slider.max)}%`;
    return html("button", { type: "button", style, title: step.failures.join(", "), click: () => this.go(n) }, "▼");
  }

  showTranscript() {
    const details = this.part(".transcript");
    put(details.lastElementChild, details.open && this.replay && transcriptView(this.replay));
  }

  go(wanted) {
    const { replay } = this;
    if (!replay?.steps.length) return;
    const n = Math.max(0, Math.min(replay.steps.length - 1, wanted));
    const step = replay.steps[n];
    this.slider.value = n;
    put(this.part(".board"), (BOARDS[replay.picture] ?? terminal)(step, replay.side));
    const bar = this.part(".evaluation");
    bar.setAttribute("aria-valuenow", step.evaluation ?? 0);
    bar.title = `The agent's chances, from -1 to 1: ${step.evaluation ?? "unknown"}`;
    bar.firstElementChild.style.height = `${50 + 50 * (step.evaluation ?? 0)}%`;
    const click = () => this.show(this.game, `/keys/${step.move ?? 0}`);
    const more = !packed && replay.recorded && html("button", { type: "button", class: "more", click }, "Every key from here");
    put(this.part(".step"), stepView(replay, n), more);
  }
}
