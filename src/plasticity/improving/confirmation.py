"""From the race's winner to a verdict: plan the test, play it, and say what it showed."""

import difflib
import math
from dataclasses import dataclass
from statistics import fmean

from plasticity.analysis.pricing import read_account_costs
from plasticity.episodes.batch import Batch
from plasticity.episodes.dealer import final_deal
from plasticity.episodes.jobs import together
from plasticity.episodes.player import Player
from plasticity.errors import CapReachedError, InputError
from plasticity.experiments.records import verdict_of
from plasticity.improving import final_games, records
from plasticity.improving.portable import portable
from plasticity.improving.pruning import prune
from plasticity.improving.records import Change, FinalTest, Improvement, Limit, Regression
from plasticity.improving.schedule import RaceSchedule, spent
from plasticity.metrics import Estimate, Interval, paired_difference
from plasticity.running.runner import Runner
from plasticity.store import files, tracking
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Files
from plasticity.store.trained import keys_behind
from plasticity.tasks.contract import Deal

MOST_PAIRS = 400
FEWEST_PAIRS = 8
BLOCK = 40
"""Pairs are played so many at a time, so that a cap that comes early leaves a fair sample."""
PRUNING_SHARE = 0.25
"""Of the money that the race has left."""
MARGIN = 1.15
"""On the price of a game, which is an estimate."""
INPUT_CHARACTERS = 200

Pair = tuple[Episode, Episode]
"""The baseline's game, and the candidate's."""


@dataclass(frozen=True)
class Confirmation:
    """The final test behind a run's verdict of this number."""

    runner: Runner
    number: int

    @property
    def candidate(self) -> Checkpoint:
        return Checkpoint(records.folder_of(self.runner.run, self.number) / "candidate")

    @property
    def baseline(self) -> Checkpoint:
        return Checkpoint(records.folder_of(self.runner.run, self.number) / "baseline")

    def player(self, agent: str) -> Player:
        return next(player for player in self.runner.players if player.agent.name == agent)

    def planned(self) -> FinalTest | None:
        return records.read(FinalTest, self.candidate.path.with_name("test.json"))

    async def plan(self, schedule: RaceSchedule, earlier_tests_usd: float) -> FinalTest:
        """Pick the winner, make it fit to hand over, and choose its games."""
        run, meter, race = self.runner.run, self.runner.meter, schedule.race()
        entrant, t = race.winner()
        player, race_usd = self.runner.players[entrant], spent(meter) - earlier_tests_usd
        start = self.runner.players[0].lineage.checkpoint(0).inventory()
        own = player.lineage.checkpoint(0).inventory()
        inventory, pruned = portable(player.lineage.checkpoint(t).inventory(), own), list[str]()
        price = MARGIN * race.entrants[entrant].candidates[t].game_cost
        pair_price = price + MARGIN * race.entrants[0].candidates[0].game_cost

        def affordable(cost: float) -> float:
            return (schedule.usable() - spent(meter)) / cost if cost else math.inf

        def differs() -> bool:
            return bool(race.entrants[entrant].player) or _content(inventory) != _content(start)

        if differs():
            deals = [Deal(run.study.seed, 0, 0, "id", n, n) for n in range(schedule.supply)]
            games = PRUNING_SHARE * affordable(price)
            inventory, pruned = await prune(player, inventory, own, deals, games)
        serials: list[int] = []
        reused: list[int] = []
        limit: Limit = "nothing"
        if differs():  # pruning may have left only the baseline
            wanted = int(min(MOST_PAIRS, max(FEWEST_PAIRS, affordable(pair_price))))
            serials, reused = await final_games.choose(run, player, wanted, self._seen())
            if len(serials) < MOST_PAIRS:
                all_cases = len(serials) < wanted or len(serials) == player.task.final_cases()
                limit = "cases" if all_cases else "money"
            if not serials:
                raise InputError(
                    f"{player.lineage.task} has no game left that the race did not see"
                )
        self.candidate.save_inventory(inventory)
        self.baseline.save_inventory(start)
        test = FinalTest(
            agent=player.agent.name,
            checkpoint=t,
            pruned=pruned,
            serials=serials,
            reused=reused,
            limited_by=limit,
            race=schedule.standings(race),
            race_usd=race_usd,
        )
        files.write_file(self.candidate.path.with_name("test.json"), files.dump(test, indent=1))
        return test

    async def play(self, test: FinalTest) -> list[Pair]:
        run = self.runner.run
        old = Batch(self.runner.players[0], self.baseline, 0, "experiment")
        new = Batch(self.player(test.agent), self.candidate, test.checkpoint, "experiment")
        deals, pairs = [final_deal(run, n) for n in test.serials], list[Pair]()
        size = min(BLOCK, max(FEWEST_PAIRS, len(deals) // 4))
        for start in range(0, len(deals), size):
            block = deals[start : start + size]
            try:
                before, after = await together(old.play(block), new.play(block))
            except CapReachedError:
                if pairs:
                    break
                raise
            pairs += zip(before, after, strict=True)
        return pairs

    def conclude(self, test: FinalTest, pairs: list[Pair], limits: str) -> Improvement:
        run, meter, player = self.runner.run, self.runner.meter, self.player(test.agent)
        old, new = [before for before, _ in pairs], [after for _, after in pairs]
        gain = Estimate(0, Interval(0, 0))
        if pairs:
            gain = paired_difference([e.score for e in new], [e.score for e in old])
        verdict, costs = verdict_of(gain), read_account_costs(run, {})

        def episode_usd(episodes: list[Episode]) -> float | None:
            paid = [costs[e.account].used.billed_usd for e in episodes if e.account in costs]
            return sum(paid) / len(episodes) if episodes else None

        folder = self.candidate.path.parent
        return Improvement.model_validate(
            test.model_dump(include={"agent", "checkpoint", "pruned", "race", "race_usd"})
            | {
                "verdict": verdict,
                "gain": gain,
                "inventory": (self.candidate if verdict == "better" else self.baseline).path
                / "inventory",
                "candidate": self.candidate.path / "inventory",
                "handover": folder / "handover" if verdict == "better" else None,
                "note": folder / "note.md",
                "number": self.number,
                "task": player.lineage.task,
                "games": len(pairs),
                "reused_games": len({e.index for e in new} & set(test.reused)),
                "limited_by": "money" if len(pairs) < len(test.serials) else test.limited_by,
                "forfeits_before": sum(e.forfeit is not None for e in old),
                "forfeits_after": sum(e.forfeit is not None for e in new),
                "score_before": fmean(e.score for e in old) if pairs else None,
                "score_after": fmean(e.score for e in new) if pairs else None,
                "episode_usd_before": episode_usd(old),
                "episode_usd_after": episode_usd(new),
                "spent_usd": spent(meter),
                "held_usd": meter.unsettled_usd,
                "nominal": meter.nominal_usd > 0,
                "model_graded": player.scoring.grader is not None,
                "changes": _changes(self.baseline.inventory(), self.candidate.inventory()),
                "regressions": [self._regression(a, b) for a, b in pairs if b.score < a.score],
                "limits": limits,
            }
        )

    def _regression(self, before: Episode, after: Episode) -> Regression:
        return Regression(
            label=after.label,
            input=self.candidate.play(after).prompt[:INPUT_CHARACTERS],
            before=before.score,
            after=after.score,
            folder=self.candidate.folder(after).relative_to(self.runner.run.path).as_posix(),
        )

    def _seen(self) -> set[str]:
        """Every game that had a part in learning or in choosing."""
        run = self.runner.run
        lineages = [lineage.path for lineage in run.lineages()]
        arms = (Checkpoint(path) for lineage in lineages for path in lineage.glob("[!.]*"))
        return {episode.key for arm in arms for episode in arm.episodes()} | keys_behind(
            run, run.path
        )


def _content(inventory: Files) -> Files:
    return {path: data for path, data in inventory.items() if path not in tracking.EMPTY_INDEXES}


def _changes(before: Files, after: Files) -> list[Change]:
    found = []
    for path in sorted(_content(before | after)):
        old, new = (side.get(path, b"").splitlines() for side in (before, after))
        same = sum(b.size for b in difflib.SequenceMatcher(None, old, new).get_matching_blocks())
        if old != new:
            found.append(Change(path=path, added=len(new) - same, removed=len(old) - same))
    return found
