// One game: its pickers, board, slider, commentary and transcript.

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
  constructor(root, side) {
    Object.assign(this, { root, side });
    this.slider = this.part("input");
    this.slider.addEventListener("input", () => this.go(Number(this.slider.value)));
    this.part(".back").addEventListener("click", () => this.go(this.step - 1));
    this.part(".forward").addEventListener("click", () => this.go(this.step + 1));
    this.part(".more").addEventListener("click", () => this.change({ keys: this.move, step: 0, move: null }));
    this.part(".less").addEventListener("click", () => {
      root.focus({ preventScroll: true });
      this.change({ keys: null, step: null, move: this.move });
    });
    this.part(".game").addEventListener("change", ({ target }) => {
      const [split, game] = target.value.split("/");
      if (game) this.change({ ...cleared(STEP_KEYS), split, game });
    });
    this.part(".transcript").addEventListener("toggle", () => this.showTranscript());
    root.addEventListener("keydown", (event) => this.press(event));
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  // The agent's latest move, at this step.
  get move() {
    return this.replay.steps.slice(0, this.step + 1).findLast((step) => step.move !== null)?.move ?? 0;
  }

  // It writes out which game this is, since a default may change as the run goes on.
  change(keys, replace = false) {
    const { lineage, t, game } = this.picked;
    const place = { ...lineage.place, checkpoint: t, split: game?.split, game: game?.index };
    change({ ...onSide(this.side, { ...place, ...keys }), ...(this.side === CHOSEN && keys.game && { page: null }) }, this.root, replace);
  }

  go(step) {
    if (!this.replay?.steps.length) return;
    this.step = Math.max(0, Math.min(this.replay.steps.length - 1, step));
    this.change({ step: this.step, move: null }, true);
  }

  press(event) {
    const to = { ArrowLeft: this.step - 1, ArrowRight: this.step + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined || !this.replay?.steps.length || event.altKey || event.metaKey || event.target.matches("select")) return;
    event.preventDefault();
    this.go(to);
  }

  // `picked` is a lineage's checkpoint with its `games`, and the `game` among them or why it is `missing`.
  async show(picked, unlessStale) {
    this.picked = picked;
    const { lineage, t, games = [], game, keys } = picked;
    showPickers(this.root, picked);
    options(this.part(".game"), games.map((each) => [`${each.split}/${each.index}`, `${gameTitle(each)} · score ${scoreLabel(each)}`]), game && `${game.split}/${game.index}`);
    if (!game) return this.showReplay(null, new Error(picked.missing));
    const name = gameName(lineage, t, game) + (keys.keys && !packed ? `/keys/${keys.keys}` : "");
    this.root.ariaBusy = String(name !== this.name);
    const found = await unlessStale(record(name).catch((error) => error));
    this.name = name;
    this.showReplay(...(found instanceof Error ? [null, found] : [found]));
  }

  showReplay(replay, error) {
    const { lineage, t, game, keys } = this.picked;
    const steps = replay?.steps ?? [];
    this.replay = replay;
    put(this.part(".outcome"), game && [game.summary, `score ${scoreLabel(game)}`, game.forfeit && `forfeit: ${game.forfeit}`].filter(Boolean).join(" · "));
    const work = [replay?.marking ?? game?.marking, replay?.files, replay?.cause];
    redraw(this.part(".work"), [work, error?.message], () => [workView(...work), error && problem(error)]);
    this.part(".stage").hidden = !steps.length;
    this.part(".transcript").hidden = !replay;
    this.part(".evaluation").hidden = steps.every((step) => step.evaluation === null);
    this.part(".keys").hidden = Boolean(packed) || !replay?.recorded;
    this.part(".less").hidden = !keys.keys;
    this.slider.max = Math.max(0, steps.length - 1);
    const failures = steps.map((step) => step.failures);
    redraw(this.part(".mistakes"), failures, () => failures.map((kinds, n) => kinds.length > 0 && this.mistake(kinds, n)));
    this.showTranscript();
    if (steps.length) this.showStep(keys);
    else put(this.part(".board"));
    this.root.ariaBusy = "false";
    Object.assign(this.root.dataset, { lineage: lineage?.title ?? "", game: game ? `${t}/${game.split}/${game.index}` : "" });
  }

  mistake(kinds, n) {
    const style = `left: ${(100 * n) / Math.max(1, this.slider.max)}%`;
    return button({ style, title: kinds.join(", "), click: () => this.go(n) }, "▼");
  }

  showTranscript() {
    const details = this.part(".transcript");
    const replay = details.open && this.replay;
    redraw(details.lastElementChild, replay && [this.name, replay.turn_count], () => replay && transcriptView(replay));
  }

  showStep(keys) {
    const { replay } = this;
    const { steps } = replay;
    const ofMove = keys.move === undefined ? -1 : steps.findLastIndex(({ move }) => move !== null && move <= Number(keys.move));
    const wanted = Math.trunc(keys.step ?? (ofMove < 0 ? steps.findIndex(({ move }) => move !== null) : ofMove)) || 0;
    const n = (this.step = Math.max(0, Math.min(steps.length - 1, wanted)));
    const step = steps[n];
    this.slider.value = n;
    put(this.part(".board"), (BOARDS[replay.picture] ?? terminal)(step, replay.side));
    const bar = this.part(".evaluation");
    bar.setAttribute("aria-valuenow", step.evaluation ?? 0);
    bar.title = `The agent's chances, from -1 to 1: ${step.evaluation ?? "unknown"}`;
    bar.firstElementChild.style.height = `${50 + 50 * (step.evaluation ?? 0)}%`;
    redraw(this.part(".step"), [this.name, n, step], () => stepView(replay, n));
  }
}
