"""The race as a schedule: `metrics.race` chooses, and this turns its choices into decisions."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import fmean

from plasticity.errors import CapReachedError, StoppedError
from plasticity.experiments.trial import BEYOND_PLAY
from plasticity.improving.records import Standing
from plasticity.metrics.race import (
    BATCH,
    FEWEST_ROUNDS,
    Candidate,
    Entrant,
    Position,
    Race,
    RaceStep,
)
from plasticity.models.meter import Meter
from plasticity.running.runner import Runner
from plasticity.running.schedules.contract import Schedule
from plasticity.running.schedules.evidence import Evidence
from plasticity.running.schedules.supply import Supply
from plasticity.store import files
from plasticity.store.design import Counts, Decision
from plasticity.study import SPLITS, AgentSpec
from plasticity.wording import dollars

RACE_SHARE = 0.7
"""Of the money. The rest is kept back for pruning and for the final test."""
STEP_SHARE = 0.6
"""Of what the race has left, the most that one entrant may spend in one step."""
MOST_GAMES = 1_000
"""Held-out games in the whole race, however much money there is."""
GROWTH = 6
"""A guess, for advice on a budget: all that a race costs, over its first rounds' games."""
LEARNING_KEYS = {"name", "reflection_effort", "feedback"}


def spent(meter: Meter) -> float:
    """A reference agent's nominal dollars count too, so that it can stand in for a model."""
    return meter.billed_usd + meter.nominal_usd


@dataclass
class _Tried:
    """The games of one player with one inventory, which several checkpoints may have."""

    first: Position
    scores: dict[str, float] = field(default_factory=dict)
    """By the case's key."""


class RaceSchedule(Schedule):
    def __init__(self, runner: Runner, spent_before: float) -> None:
        """`spent_before` is what the run had cost by its last verdict."""
        super().__init__(runner.run, runner.meter)
        self.design, self.agents = self.run.design, self.run.study.agents
        (self.task,) = self.run.manifest.tasks
        self.train = self.run.manifest.tasks[self.task].limits.games["train"]
        self.evidence = Evidence(self.run)
        self.supply = Supply(self.design, runner.description.tasks).size(self.task, "id")
        self.cap, self.spent_before = self.run.study.cap_usd, spent_before
        reserved = (charge.reserved_usd for charge in self.run.ledger.charges())
        self.worst_call = max(reserved, default=0.0)
        """The most that one call has had to reserve. That much of a cap can never be spent."""
        self._again: list[Decision] = []
        """Steps that were cut only for lack of room for a call, and are tried once more."""
        self._tried: dict[Position, _Tried] = {}

    def usable(self) -> float:
        """What the whole run can really spend."""
        cap = math.inf if self.cap is None else self.cap
        return cap - self.worst_call - self.meter.unsettled_usd

    def left(self) -> float:
        """The dollars that the race may still spend."""
        limit = self.spent_before + RACE_SHARE * (self.usable() - self.spent_before)
        return limit - spent(self.meter)

    def share(self) -> None:
        if self.cap is not None and self.worst_call:
            left, so_far = max(0, self.left()), self.meter.spent.by_agent
            taken = self.meter.billed_usd + self.meter.unsettled_usd
            self.meter.cap_usd = min(self.cap, taken + left + self.worst_call)
            room = STEP_SHARE * left + self.worst_call
            self.meter.shares.caps = {
                agent.name: min(agent.budget_usd or self.cap, so_far.get(agent.name, 0) + room)
                for agent in self.agents
            }

    def decide(self, stopped: Collection[str]) -> list[Decision]:
        if stopped:  # the race would be unfair without them, so the run stops as a whole
            return []
        if self._again:
            again, self._again = self._again, []
            return again
        if new := [a for a in self.agents if not self.design.latest(a.name, self.task)]:
            games: Counts = {split: [self._batch(0) * (split == "id")] for split in SPLITS}
            return [self._decision(a, games, "scoring the baseline") for a in new]
        race = self.race()
        if step := self._next_step(race):
            return self._decisions(step)
        closing = []
        for agent, standing in zip(self.agents, self.standings(race), strict=True):
            if not self.design.finished(agent.name, self.task):
                reason = (
                    "it is clearly behind" if standing.fate == "dropped" else "the race is over"
                )
                closing.append(self._decision(agent, self._games(agent), reason, stop="decided"))
        return closing

    def cut(self, agent: str, task: str, error: CapReachedError) -> Decision:
        """Go back to the step before, unless the step only needed room for a larger call."""
        *earlier, latest = self.design.decisions[agent, task]
        if error.call_usd > self.worst_call or self._again:
            self.worst_call = max(self.worst_call, error.call_usd)
            self._again.append(latest)
            return latest
        before = next((one for one in reversed(earlier) if one.games != latest.games), None)
        if not before:
            raise self._too_little()
        cut = {
            "reason": "its part of the race's money ran out",
            "stop": "budget",
            "cut_at_usd": self.cap,
        }
        return before.model_copy(update=cut)

    def unfinished(self) -> StoppedError | None:
        """A race in which nobody could learn says nothing about learning."""
        names = [agent.name for agent in self.agents]
        learnt = any(self.design.rounds(name, self.task) for name in names)
        if learnt or not any(map(self.design.most_rounds, names)) or self.race().no_room():
            return None
        return self._too_little()

    def _too_little(self) -> CapReachedError:
        played = sum(line.checkpoint(0).played() for line in self.run.lineages())
        game = spent(self.meter) / played if played else self.worst_call / 20
        games = len(self.agents) * FEWEST_ROUNDS * (self.train + BATCH) * GROWTH
        held = self.meter.unsettled_usd
        enough = max(games * game + 2 * self.worst_call + held, 2 * (self.cap or 0))
        lost = f", and {dollars(held)} is held for calls that were cut off" * bool(held)
        return CapReachedError(
            f"a budget of {dollars(self.cap)} cannot buy a round of learning: "
            f"{dollars(spent(self.meter))} is spent, one call may cost up to "
            f"{dollars(self.worst_call)} (a lower max_output_tokens lowers that){lost}; "
            f"go on with a --budget of about {dollars(enough)}"
        )

    def race(self) -> Race:
        players = [self._player(agent) for agent in self.agents]
        tried: dict[tuple[int, str], _Tried] = {}
        return Race([self._entrant(n, players.index(one), tried) for n, one in enumerate(players)])

    def standings(self, race: Race) -> list[Standing]:
        """Of the race that `race()` last returned."""
        winner, found = race.winner(), []
        for n, (agent, entrant) in enumerate(zip(self.agents, race.entrants, strict=True)):
            rounds = len(entrant.candidates) - 1
            expected = [race.score(self._tried[n, t].first).value for t in range(rounds + 1)]
            won = winner[0] == n and winner != (0, 0)
            best = winner[1] if won else expected.index(max(expected))
            scores = self._tried[n, best].scores.values()
            dropped = race.behind(n) and rounds < self.design.most_rounds(agent.name)
            found.append(
                Standing(
                    agent=agent.name,
                    learner=agent.learner,
                    rounds=rounds,
                    best_checkpoint=best,
                    games=len(scores),
                    score=fmean(scores) if scores else None,
                    game_usd=entrant.candidates[best].game_cost,
                    spent_usd=self.evidence.measure(agent.name, self.task).spent.billed_usd,
                    fate="won" if won else "dropped" if dropped else "beaten",
                )
            )
        return found

    def _next_step(self, race: Race) -> RaceStep | None:
        held_out = sum(sum(self._games(agent)["id"]) for agent in self.agents)
        left = self.left() if spent(self.meter) else math.inf
        measured = (self.evidence.measure(agent.name, self.task) for agent in self.agents)
        money = left + sum(one.spent.billed_usd for one in measured)
        step = race.next_step(money, STEP_SHARE * left)  # a dearer step would be cut, and wasted
        return step if step and (step.learn or held_out < MOST_GAMES) else None

    def _decisions(self, step: RaceStep) -> list[Decision]:
        made = []
        for n, agent in enumerate(self.agents):
            games = self._games(agent)
            if n in step.learn:
                games = {split: [*counts, 0] for split, counts in games.items()}
                games["train"][-2], games["id"][-1] = self.train, self._batch(0)
            for t in (t for entrant, t in step.play if entrant == n):
                games["id"][t] += self._batch(games["id"][t])
            if games != self._games(agent):
                reason = "more games, to tell the leaders apart"
                if step.learn:
                    most = self.design.most_rounds(agent.name)
                    reason = f"round {len(games['id']) - 1} of at most {most}"
                made.append(self._decision(agent, games, reason))
        return made

    def _entrant(self, n: int, player: int, tried: dict[tuple[int, str], _Tried]) -> Entrant:
        """`tried` is by player and inventory, since a case counts once for each."""
        agent = self.agents[n]
        measured = self.evidence.measure(agent.name, self.task)
        self.worst_call = max(self.worst_call, measured.spent.worst_call_usd)
        lineage, games = self.run.lineage(agent.name, self.task), self._games(agent)
        cut_at = self.design.decisions[agent.name, self.task][-1].cut_at_usd
        has_money = cut_at is None or (self.cap or 0) > cut_at
        candidates: list[Candidate] = []
        learnt: set[str] = set()
        digests: list[str] = []
        for t, price in enumerate(measured.game_usd):
            checkpoint = lineage.checkpoint(t)
            inventory = checkpoint.inventory()
            digests.append(files.digest(inventory))
            same = self._tried[n, t] = tried.setdefault((player, digests[-1]), _Tried((n, t)))
            episodes = [e for e in checkpoint.episodes() if e.index < games[e.split][t]]
            scores = []
            for game in episodes:
                if game.like_id and game.key not in learnt and game.key not in same.scores:
                    scores.append(game.score)
                    same.scores[game.key] = game.score
            learnt.update(
                e.key for e in [*episodes, *checkpoint.trial_games()] if e.split == "train"
            )
            version = candidates[-1].version + (digests[-1] != digests[-2]) if t else 0
            can_play = same.first == (n, t) and has_money and games["id"][t] < self.supply
            size = sum(map(len, inventory.values()))
            candidates.append(Candidate(version, scores, float(price), size, can_play))
        round_cost = (self.train + BATCH) * candidates[-1].game_cost + measured.reflection_usd
        can_learn = has_money and len(candidates) <= self.design.most_rounds(agent.name)
        held_out = sum(
            count * c.game_cost for count, c in zip(games["id"], candidates, strict=True)
        )
        return Entrant(
            player, candidates, round_cost, measured.spent.billed_usd - held_out, can_learn
        )

    def _player(self, agent: AgentSpec) -> object:
        """Equal for agents that differ only in how they learn."""
        recorded = self.run.manifest.agents[agent.name]
        start = self.run.lineage(agent.name, self.task).checkpoint(0).inventory()
        idle = set() if start else {"autoload"}  # there is nothing to load yet
        return (
            agent.model_dump(exclude=BEYOND_PLAY | LEARNING_KEYS | idle),
            [recorded.get(name) for name in ("inventory", "prompts.act", "version")],
        )

    def _batch(self, played: int) -> int:
        return min(BATCH, self.supply - played)

    def _games(self, agent: AgentSpec) -> Counts:
        latest = self.design.decisions[agent.name, self.task][-1]
        return {split: list(counts) for split, counts in latest.games.items()}

    def _decision(self, agent: AgentSpec, games: Counts, reason: str, **rest: object) -> Decision:
        fields = {"agent": agent.name, "task": self.task, "lineages": 1, "games": games}
        return Decision.model_validate(fields | {"reason": reason} | rest)
