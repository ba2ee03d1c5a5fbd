"""Where the loop breaks, for each agent on each task."""

from contextlib import suppress
from statistics import StatisticsError, correlation

from plasticity import metrics
from plasticity.analysis.history import History, read_histories
from plasticity.analysis.series import Series, by_agent
from plasticity.analysis.sources import Runs, agent_spec, open_sources
from plasticity.diagnosis import labels as stored
from plasticity.diagnosis.decisions import (
    Game,
    Labels,
    Shelf,
    add,
    by_rules,
    causes,
    count,
    graded_games,
)
from plasticity.diagnosis.drops import Drops
from plasticity.diagnosis.lives import Lives, shelves
from plasticity.diagnosis.records import (
    AgentDiagnosis,
    CheckpointTally,
    Diagnosis,
    Example,
    Failures,
    Judged,
    KindTally,
    Life,
)
from plasticity.diagnosis.verdict import verdict

EXAMPLES = 3


def diagnose(runs: Runs, *, judge: str | None = None) -> Diagnosis:
    """Read runs, finished or not. With `judge`, count only the games which that model has labelled.

    It makes no model call and writes nothing.
    """
    groups = [
        histories
        for tasks in by_agent(read_histories(open_sources(runs))).values()
        for histories in tasks.values()
    ]
    agents = [_Reader(histories, judge).read() for histories in groups]
    percent = [a for a, g in zip(agents, groups, strict=True) if g[0].info.scale == "percent"]
    return Diagnosis(agents=agents, reuse_gain_correlation=_correlation(percent))


class _Reader:
    """Adds up the lineages of one agent on one task."""

    def __init__(self, histories: list[History], judge: str | None) -> None:
        self.histories = histories
        first = histories[0]
        self.found = AgentDiagnosis(
            agent=first.agent,
            task=first.task,
            split=first.info.scored_split,
            labels="model-labelled" if judge else "rules",
            judge=Judged(model=judge) if judge else None,
            gain=_gain(Series(first.agent, {first.task: histories})),
        )
        self.kinds = {k: KindTally(kind=k, description=d) for k, d in first.info.failures.items()}
        self.checkpoints: dict[int, CheckpointTally] = {}
        self.examples: dict[tuple[str, str], list[Example]] = {}

    def read(self) -> AgentDiagnosis:
        found, first = self.found, self.histories[0]
        for history in self.histories:
            self._lineage(history)
        found.checkpoints = [self.checkpoints[t] for t in sorted(self.checkpoints)]
        found.kinds = list(self.kinds.values())
        found.examples = [e for key in sorted(self.examples) for e in self.examples[key]]
        found.verdict = verdict(found, agent_spec(first.run, first.lineage.agent))
        return found

    def _lineage(self, history: History) -> None:
        lives, drops = Lives(), Drops()
        for shelf in shelves(history):
            lives.follow(shelf)
            drops.follow(shelf)
            if shelf.t:
                self._shelf(shelf, lives.by_id)
        self.found.artifacts += lives.by_id.values()
        self.found.drops += drops.found(history)

    def _shelf(self, shelf: Shelf, artifacts: dict[str, Life]) -> None:
        self.found.ungraded += len(shelf.episodes)
        for game in graded_games(shelf):
            self.found.ungraded -= 1
            if labels := self._labels(game):
                self._count(game, labels, artifacts)

    def _labels(self, game: Game) -> Labels | None:
        if not (judged := self.found.judge):
            return by_rules(game)
        judged.eligible += 1
        if not (judgement := stored.load(game, judged.model)):
            return None
        if not (checked := stored.check(game, judgement.reply)):
            judged.unusable += 1
            return None
        judged.overruled += checked.overruled
        return checked.labels

    def _count(self, game: Game, labels: Labels, artifacts: dict[str, Life]) -> None:
        t, tally = game.shelf.t, count(game, labels)
        add(self.found, tally)
        if t not in self.checkpoints:
            self.checkpoints[t] = CheckpointTally(checkpoint=t)
        add(self.checkpoints[t], tally)
        for artifact in game.shelf.artifacts:
            add(artifacts[artifact.id].tally, count(game, labels.only(artifact.id)))
        shown = set()
        for failure, cause, covering in zip(
            game.failures, causes(game, labels), labels.covering, strict=True
        ):
            if failure.kind not in self.kinds:
                self.kinds[failure.kind] = KindTally(kind=failure.kind, description="")
            add(self.kinds[failure.kind].failures, Failures(**{cause: 1}))
            if (key := (cause, failure.kind)) not in shown:
                shown.add(key)
                example = Example(
                    cause=cause,
                    **vars(failure),
                    run=str(game.shelf.history.run.path),
                    lineage=game.shelf.history.lineage.number,
                    checkpoint=t,
                    game=game.episode.index,
                    action=game.play.moves[failure.move].action,
                    artifacts=covering,
                )
                # The latest ones, each from a game of its own, show what is still wrong.
                kept = [example, *self.examples.get(key, [])]
                self.examples[key] = sorted(kept, key=lambda e: -e.checkpoint)[:EXAMPLES]


def _gain(series: Series) -> metrics.Estimate | None:
    with suppress(ValueError):
        return metrics.final_gain(series.curve("list")) if series.length > 1 else None
    return None


def _correlation(agents: list[AgentDiagnosis]) -> float | None:
    pairs = [(a.reuse, a.gain.value) for a in agents if a.reuse is not None and a.gain]
    with suppress(StatisticsError):
        return correlation(*zip(*pairs, strict=True)) if len(pairs) >= 3 else None
    return None
