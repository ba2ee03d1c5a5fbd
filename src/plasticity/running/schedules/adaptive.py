"""`adaptive`: each step is chosen from what the steps before it scored and cost.

`metrics.policy` chooses for one agent on one task. This gives each its money, and turns the
choices into decisions. All agents move in step, so that nothing depends on who was quicker.
"""

from collections.abc import Collection, Mapping
from operator import add

from plasticity.errors import CapReachedError, StoppedError
from plasticity.metrics import policy
from plasticity.metrics.policy import FEWEST_ROUNDS, Step
from plasticity.models.meter import Meter
from plasticity.running.schedules import reasons
from plasticity.running.schedules.budgets import ENOUGH, Budgets, enough_usd
from plasticity.running.schedules.contract import Schedule
from plasticity.running.schedules.evidence import Evidence
from plasticity.running.schedules.standing import Key, Standing, standing, with_checkpoint
from plasticity.running.schedules.supply import Supply
from plasticity.store.design import Counts, Decision, Stop
from plasticity.store.run import Run
from plasticity.study import Split
from plasticity.tasks.contract import Task

Choice = Step | Stop

SHORT_OF_MONEY = ("budget", "unaffordable")
ROUNDS_OVER = {"narrow", "precise", "levelled", "no_rise", "budget", "cases"}
MORE = 1.05
"""A step that met the cap is tried again once the cap is so many times as large."""


class Adaptive(Schedule):
    def __init__(self, run: Run, meter: Meter, tasks: dict[str, Task]) -> None:
        super().__init__(run, meter)
        self.design = run.design
        self.keys = [(agent.name, task) for agent in run.study.agents for task in tasks]
        self.evidence, self.supply = Evidence(run), Supply(self.design, tasks)
        self.budgets = Budgets(self.design, meter)
        self._standings: dict[Key, Standing] = {}

    def share(self) -> None:
        caps = self._limits()
        for agent, cap in caps.items():
            steps = [self.design.latest(*key) for key in self.keys if key[0] == agent]
            share = max((step and step.share_of_cap) or 1 for step in steps)
            caps[agent] = min(cap, share * cap + self.meter.spent.lost_usd)
        self.meter.shares.caps = caps

    def decide(self, stopped: Collection[str]) -> list[Decision]:
        keys = [key for key in self.keys if key[0] not in stopped and not self._still_cut(key)]
        if unopened := [key for key in keys if not self._opened(key)]:
            return [self._opening(key) for key in unopened]
        standings = {key: self._standing(key) for key in keys}
        budgets = self.budgets.equal(standings)
        choices = {key: _choose(standings[key], budgets[key]) for key in keys}
        choices |= dict.fromkeys(self._settled(standings, choices), "decided")
        ended = {
            key: one.state.spent + one.ood_price(budgets[key]) * _transfers(one, choices[key])
            for key, one in standings.items()
            if not isinstance(choices[key], Step) and choices[key] not in SHORT_OF_MONEY
        }

        def choose_again(others: Mapping[Key, float]) -> None:
            for key in standings.keys() & others.keys() - ended.keys():
                if others[key] != budgets[key]:
                    budgets[key], choices[key] = others[key], _choose(standings[key], others[key])

        choose_again(self.budgets.planned(standings, ended))
        prices = {
            k: c.price if isinstance(c, Step) else 0 for k, c in choices.items() if k not in ended
        }
        choose_again(self.budgets.after_losses(standings, budgets, prices, ended))
        # One that is out of money closes last, since another may yet leave it some.
        busy = any(isinstance(choice, Step) for choice in choices.values())
        due = [key for key in keys if not (busy and choices[key] == "budget")]
        made = (self._decision(standings[key], budgets[key], choices[key]) for key in due)
        return [one for one in made if one != self.design.latest(one.agent, one.task)]

    def cut(self, agent: str, task: str, error: CapReachedError) -> Decision | None:
        """Go back to the step before. The games of this one are kept for when there is more."""
        *earlier, latest = self.design.decisions[agent, task]
        if latest.stop:  # old games are being played again, so there is no step to take back
            return None
        before = earlier[-1] if earlier else self._blank((agent, task))
        rounds = len(before.games["id"]) - 1
        limit, spent = self._limit(agent), self.meter.spent.by_agent.get(agent, 0.0)
        stop: Stop = "budget"
        reason = reasons.for_cut(rounds)
        needed = None
        if rounds < min(FEWEST_ROUNDS, self.design.most_rounds(agent)) or not earlier:
            # All that is known is that this step costs more than there was.
            games = self.run.manifest.tasks[task].limits.games["train"]
            steps = FEWEST_ROUNDS * (1 if sum(before.games["id"]) else games)
            needed = ENOUGH * steps * max(spent, limit / 2, error.call_usd / 4) + error.call_usd
            stop, reason = "unaffordable", self._unaffordable(agent, needed, reflected=rounds > 0)
        return _next(before, reason, stop=stop, cut_at_usd=limit, enough_usd=needed)

    def unfinished(self) -> StoppedError | None:
        if self.meter.draining:
            return StoppedError("the run is stopping")
        latest = filter(None, (self.design.latest(*key) for key in self.keys))
        short = [one for one in latest if one.stop == "unaffordable"]
        if not short:
            return None
        dearest = max(short, key=lambda one: one.enough_usd or 0)  # its sum does for all
        return CapReachedError(f"{dearest.agent} on {dearest.task}: {dearest.reason}")

    def _limits(self) -> dict[str, float]:
        stops = {key: one.stop for key in self.keys if (one := self.design.latest(*key))}
        return self.budgets.limits(
            [k for k, stop in stops.items() if stop not in (None, *SHORT_OF_MONEY)]
        )

    def _limit(self, agent: str) -> float:
        return self._limits().get(agent, self.budgets.cap)

    def _still_cut(self, key: Key) -> bool:
        latest = self.design.latest(*key)
        if not latest or latest.cut_at_usd is None:
            return False
        return self._limit(key[0]) <= MORE * latest.cut_at_usd

    def _opened(self, key: Key) -> bool:
        games = self.design.games(*key, self.design.first_own(key[0]))
        return any(games.values())

    def _blank(self, key: Key) -> Decision:
        games = {split: [*counts, 0] for split, counts in self.design.inherited(key[0]).items()}
        return Decision(
            agent=key[0], task=key[1], lineages=self.run.study.lineages, games=games, reason=""
        )

    def _opening(self, key: Key) -> Decision:
        games = with_checkpoint(self.design, key[1], self.design.inherited(key[0]), trained=False)
        return _next(self._blank(key), reasons.OPENING, games=games)

    def _standing(self, key: Key) -> Standing:
        played, known = self.design.decisions[key][-1], self._standings.get(key)
        same = known and _next(known.played, "") == _next(played, "")
        measured = known.measured if known and same else self.evidence.measure(*key)
        self._standings[key] = standing(self.design, self.supply, played, measured)
        return self._standings[key]

    def _settled(
        self, standings: Mapping[Key, Standing], choices: Mapping[Key, Choice]
    ) -> list[Key]:
        """Those who would only narrow a P_sat whose rank among the agents is already plain."""
        found = []
        for task in self.run.manifest.tasks:
            keys = [key for key in self.keys if key[1] == task]
            aims = [c.aim if isinstance(c := choices.get(key), Step) else c for key in keys]
            over = "narrow" in aims and set(aims) <= ROUNDS_OVER
            if over and policy.ranked([standings[key].state for key in keys]):
                found += [
                    key for key, aim in zip(keys, aims, strict=True) if aim in ("narrow", "budget")
                ]
        return found

    def _decision(self, standing: Standing, budget: float, choice: Choice) -> Decision:
        played, state = standing.played, standing.state
        if isinstance(choice, Step):
            return self._step(standing, budget, choice)
        if choice == "cases" and self.run.manifest.tasks[played.task].scored_split != "id":
            choice = "rounds"  # it has no held-out games
        if choice == "unaffordable":
            shortest = state.spent + (FEWEST_ROUNDS - state.rounds) * state.round_price
            tasks, worst = len(self.run.manifest.tasks), standing.measured.spent.worst_call_usd
            needed = enough_usd(shortest * tasks, worst)
            reason = self._unaffordable(played.agent, needed, reflected=state.rounds > 0)
            return _next(played, reason, stop=choice, enough_usd=needed)
        ood, left = standing.ood_games(budget), budget - state.spent
        if _transfers(standing, choice) and 0 < standing.ood_price(budget) <= left:
            games = _plus(played.games, "ood", ood)
            return _next(played, reasons.TRANSFER, games=games)
        return _next(played, reasons.for_stop(choice, standing), stop=choice)

    def _step(self, standing: Standing, budget: float, step: Step) -> Decision:
        played, state = standing.played, standing.state
        made = _next(
            played, reasons.for_step(step, state), forecast=reasons.forecast(standing, budget)
        )
        if step.aim == "lineage":
            made.lineages += 1
        elif step.aim != "round":
            made.games = _plus(played.games, "id", step.games.tolist())
        else:
            made.games = with_checkpoint(self.design, played.task, played.games, trained=True)
            if standing.paid and not state.rounds and state.most_rounds > 1:
                # If the first round takes over half of the money, a second cannot follow.
                worst = standing.measured.spent.worst_call_usd
                made.share_of_cap = min(1.0, 0.5 + (state.spent / 2 + worst) / (budget + worst))
        return made

    def _unaffordable(self, agent: str, needed: float, reflected: bool) -> str:
        """`needed` is the agent's own part of the budget that would do."""
        own = agent in self.budgets.own_caps
        sharing = 1 if own else len(self.run.study.agents)
        spent = self.meter.spent.by_agent.get(agent) or self.meter.nominal_usd
        return reasons.for_unaffordable(spent, needed * sharing, reflected)


def _choose(standing: Standing, budget: float) -> Choice:
    return policy.decide(standing.state, budget - standing.ood_price(budget))


def _transfers(standing: Standing, choice: Choice) -> bool:
    """Where nothing was learnt, OOD games are played only if the study names their number."""
    specs = standing.design.manifest.study.tasks
    asked = any(spec.games.ood for spec in specs if spec.title == standing.played.task)
    return choice != "no_room" and (asked or choice != "no_rise")


def _plus(games: Counts, split: Split, more: list[int]) -> Counts:
    return games | {split: list(map(add, games[split], more))}


def _next(before: Decision, reason: str, **changes: object) -> Decision:
    kept = before.model_dump(include={"agent", "task", "lineages", "games"})
    return Decision.model_validate(kept | {"reason": reason} | changes)
