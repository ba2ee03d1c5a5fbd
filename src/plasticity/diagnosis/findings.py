"""Where the loop breaks, for each agent on each task."""

from collections import Counter, defaultdict
from contextlib import suppress
from statistics import StatisticsError, correlation

from plasticity import metrics
from plasticity.analysis.history import LineageHistory, read_unpriced
from plasticity.analysis.results.fits import attempt
from plasticity.analysis.results.flags import room_flags
from plasticity.analysis.results.series import Series, by_agent
from plasticity.analysis.sources import Runs, agent_spec, open_sources
from plasticity.diagnosis import labels as stored
from plasticity.diagnosis.artifact_timeline import ArtifactTimelines, checkpoint_views
from plasticity.diagnosis.decisions import (
    CheckpointView,
    Classified,
    GradedGame,
    Labels,
    by_rules,
    classify,
    count,
    graded_games,
)
from plasticity.diagnosis.drops import Drops
from plasticity.diagnosis.records import (
    AgentDiagnosis,
    Cause,
    CheckpointTally,
    Diagnosis,
    Example,
    Failures,
    Judged,
    KindTally,
)
from plasticity.diagnosis.verdict import verdict

EXAMPLES = 3


def diagnose(runs: Runs, *, judge: str | None = None) -> Diagnosis:
    """Read runs, finished or not. With `judge`, count only the games which that model has labelled.

    It makes no model call and writes nothing.
    """
    groups = [
        histories
        for tasks in by_agent(read_unpriced(open_sources(runs))).values()
        for histories in tasks.values()
    ]
    agents = [_Reader(histories, judge).read() for histories in groups]
    percent = [a for a, g in zip(agents, groups, strict=True) if g[0].info.scale == "percent"]
    return Diagnosis(agents=agents, reuse_gain_correlation=_correlation(percent))


class _Reader:
    """Adds up the lineages of one agent on one task."""

    def __init__(self, histories: list[LineageHistory], judge: str | None) -> None:
        self.histories = histories
        first = histories[0]
        self.series = Series(first.agent, {first.task: histories})
        self.found = AgentDiagnosis(
            agent=first.agent,
            task=first.task,
            split=first.info.scored_split,
            labels="model-labelled" if judge else "rules",
            judge=Judged(model=judge) if judge else None,
            gain=_gain(self.series),
        )
        self.by_checkpoint: dict[int, Counter[str]] = defaultdict(Counter)
        self.by_kind: dict[str, Counter[str]] = defaultdict(Counter)
        self.examples: dict[tuple[Cause, str], list[Example]] = defaultdict(list)

    def read(self) -> AgentDiagnosis:
        found, first = self.found, self.histories[0]
        for history in self.histories:
            self._lineage(history)
        found.fill(sum(self.by_checkpoint.values(), Counter()))
        found.checkpoints = [
            CheckpointTally(checkpoint=t).fill(counts)
            for t, counts in sorted(self.by_checkpoint.items())
        ]
        found.kinds = [
            KindTally(
                kind=kind,
                description=first.info.failures.get(kind, ""),
                failures=Failures.model_validate(self.by_kind[kind]),
                not_shown=self.by_kind[kind]["not_shown"],
            )
            for kind in first.info.failures | self.by_kind
        ]
        found.examples = [e for key in sorted(self.examples) for e in self.examples[key]]
        agent = agent_spec(first.run, first.lineage.agent)
        found.verdict = verdict(found, agent, _no_room(self.series), self.histories)
        return found

    def _lineage(self, history: LineageHistory) -> None:
        timelines, drops = ArtifactTimelines(), Drops()
        by_artifact: dict[str, Counter[str]] = defaultdict(Counter)
        for view in checkpoint_views(history):
            timelines.follow(view)
            drops.follow(view)
            if view.t:
                self._checkpoint(view, by_artifact)
        for name, timeline in timelines.by_id.items():
            timeline.tally.fill(by_artifact[name])
            timeline.opened = by_artifact[name]["opened"]
        self.found.artifacts += timelines.by_id.values()
        self.found.drops += drops.found(history)

    def _checkpoint(self, view: CheckpointView, by_artifact: dict[str, Counter[str]]) -> None:
        self.found.ungraded += len(view.episodes)
        for game in graded_games(view):
            self.found.ungraded -= 1
            if labels := self._labels(game):
                self.by_checkpoint[view.t].update(count(game, labels))
                for artifact in view.artifacts:
                    by_artifact[artifact.id].update(count(game, labels.only(artifact.id)))
                    opened = any(path in game.play.used for path in artifact.paths)
                    by_artifact[artifact.id]["opened"] += opened
                self._failures(game, labels)

    def _labels(self, game: GradedGame) -> Labels | None:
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

    def _failures(self, game: GradedGame, labels: Labels) -> None:
        shown = set()
        for classified in classify(game, labels):
            kind = classified.failure.kind
            self.by_kind[kind].update({classified.cause: 1, "not_shown": int(classified.not_shown)})
            if (key := (classified.cause, kind)) not in shown:
                shown.add(key)
                # The latest ones, each from a game of its own, show what is still wrong.
                kept = [_example(game, classified), *self.examples[key]]
                self.examples[key] = sorted(kept, key=lambda e: -e.checkpoint)[:EXAMPLES]


def _example(game: GradedGame, classified: Classified) -> Example:
    history, failure = game.view.history, classified.failure
    return Example(
        cause=classified.cause,
        kind=failure.kind,
        move=failure.move,
        note=failure.note,
        run=str(history.run.path),
        lineage=history.lineage.number,
        checkpoint=game.view.t,
        game=game.episode.index,
        action=game.play.moves[failure.move].action,
        artifacts=classified.covering,
    )


def _gain(series: Series) -> metrics.Estimate | None:
    return attempt(lambda: metrics.final_gain(series.held_out)) if series.length > 1 else None


def _no_room(series: Series) -> str:
    flags = room_flags(series.held_out, series.infos[0].name) if series.length else ()
    return next((flag.message for flag in flags), "")


def _correlation(agents: list[AgentDiagnosis]) -> float | None:
    pairs = [(a.reuse, a.gain.value) for a in agents if a.reuse is not None and a.gain]
    with suppress(StatisticsError):
        return correlation(*zip(*pairs, strict=True)) if len(pairs) >= 3 else None
    return None
