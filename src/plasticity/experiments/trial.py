"""One agent plays the same games with an inventory, and with parts of it taken out."""

from dataclasses import dataclass, replace
from itertools import count
from statistics import fmean
from typing import Any

from plasticity.analysis.sources import agent_spec
from plasticity.diagnosis.coverage import active
from plasticity.episodes.batch import Batch
from plasticity.episodes.dealer import deals, final_deal, first_final
from plasticity.episodes.jobs import together
from plasticity.episodes.player import Player
from plasticity.errors import InputError
from plasticity.experiments import controls
from plasticity.experiments.records import Control, Removal, Trial, verdict_of
from plasticity.experiments.removal import sharing, without
from plasticity.experiments.subjects import Subject
from plasticity.metrics import Estimate, paired_difference
from plasticity.running.resume import AGENT_MAY_CHANGE, task_identity
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.design import Design
from plasticity.store.records import Episode, Files
from plasticity.store.tracking import Artifact
from plasticity.store.trained import Trained
from plasticity.study import slug
from plasticity.study.agent import NO_LEARNING
from plasticity.tasks.contract import Deal

MOST_PASSED_OVER = 200
"""After so many repeated or trained-on deals in a row, a task is taken to have no more."""
BEYOND_PLAY = {*AGENT_MAY_CHANGE, *NO_LEARNING, "price"}
"""The agent's settings that have no bearing on a game."""


@dataclass(frozen=True)
class TrialGames:
    deals: list[Deal]
    keys: list[str]
    left_out: int
    """Games that were passed over, because an inventory may have trained on them."""


@dataclass(frozen=True)
class TrialSetup:
    """Who plays which inventory, and what it is set against."""

    player: Player
    subject: Subject
    artifacts: list[Artifact]
    """Those to take out, one at a time."""
    against: Subject | None = None
    """What stands in for the empty inventory."""
    placebo: bool = False
    forced: bool = False

    async def deal(self, games: int | None) -> TrialGames:
        """The checkpoint's own scored games, then more of their kind if need be."""
        own, usual = self._own_deals()
        trained = self.subject.trained | (self.against.trained if self.against else Trained())
        chosen: dict[Deal, str] = {}
        keys: set[str] = set()
        left_out: set[str] = set()
        passed_over = 0
        for index in count():
            if len(chosen) == (games or usual) or passed_over == MOST_PASSED_OVER:
                break
            beyond = index + 1 - len(own)
            deal = own[min(index, len(own) - 1)]
            deal = replace(deal, index=index, serial=deal.serial + max(0, beyond))
            case = await self.player.dealer.case(deal)
            passed_over += 1
            if case in trained:
                left_out.add(case.key)
            elif index < len(own) or case.key not in keys:
                chosen[deal], passed_over = case.key, 0
                keys.add(case.key)
        if not chosen:
            task = self.player.lineage.task
            raise InputError(f"{task} has no game that {self.subject.label} has not trained on")
        return TrialGames(list(chosen), list(chosen.values()), len(left_out))

    async def play(self, dealt: TrialGames) -> Trial:
        whole, other = self.subject.inventory, self.against.inventory if self.against else {}
        parts = [without(whole, artifact) for artifact in self.artifacts]
        placebos = self._placebos()
        arms = [(f"without-{slug(a.id)}", p) for a, p in zip(self.artifacts, parts, strict=True)]
        arms += [("placebo", inventory) for inventory in placebos.values()]
        arms += [("against" if other else "empty", other), ("whole", whole)]
        # Equal inventories are played once, under the last of their names.
        distinct = {files.digest(inventory): (name, inventory) for name, inventory in arms}
        jobs = {digest: self._play(*arm, dealt) for digest, arm in distinct.items()}
        if self.forced:
            ordered = replace(self, player=controls.forced(self.player))
            jobs["forced"] = ordered._play("forced", whole, dealt)
        played = dict(zip(jobs, await together(*jobs.values()), strict=True))
        own = played[files.digest(whole)]

        def gain(new: list[Episode], old: list[Episode]) -> Estimate:
            return paired_difference([e.score for e in new], [e.score for e in old], dealt.keys)

        def removal(artifact: Artifact | None, part: Files) -> Removal:
            episodes = played[files.digest(part)]
            return Removal(
                artifact=artifact.id if artifact else None,
                description=artifact.description if artifact else "",
                shares_files_with=sharing(whole, artifact) if artifact else [],
                **_summary(episodes),
                worth=gain(own, episodes),
            )

        checks = [
            Control(kind="placebo", artifact=name, **_summary(games), effect=gain(own, games))
            for name, inventory in placebos.items()
            for games in [played[files.digest(inventory)]]
        ]
        if forced := played.get("forced"):
            checks.append(Control(kind="forced", **_summary(forced), effect=gain(forced, own)))
        removals = [*map(removal, self.artifacts, parts), removal(None, other)]
        return Trial(
            agent=self.player.agent.name,
            task=self.player.lineage.task,
            inventory=self.subject.label,
            origin=self.subject.origin,
            split=dealt.deals[0].split,
            games=len(own),
            left_out=dealt.left_out,
            **_summary(own),
            without=removals,
            against=self.against.label if self.against else None,
            verdict=verdict_of(removals[-1].worth) if self.against else None,
            controls=checks,
        )

    def _placebos(self) -> dict[str | None, Files]:
        if not self.placebo:
            return {}
        whole, everything = self.subject.inventory, active(self.subject.inventory)
        parts: dict[str | None, list[Artifact]] = {
            a.id: [a] for a in self.artifacts if [a] != everything
        }
        parts[None] = everything
        return {name: controls.placebo(whole, part) for name, part in parts.items()}

    def _own_deals(self) -> tuple[list[Deal], int]:
        """The games that the checkpoint was scored on, and how many to play by default."""
        lineage, run, origin = self.player.lineage, self.subject.run, self.subject.origin
        task = lineage.task
        design, last = Design(self.player.manifest), 0
        if run and self._same_task():
            if run.verdicts.exists():  # the race's own games chose the winner, and flatter it
                first = final_deal(run, first_final(run, task, self.player.task))
                return [first], run.manifest.tasks[task].limits.games["id"]
            design = run.design
            agents = [origin.agent] if origin else [agent.name for agent in run.study.agents]
            lineage = replace(lineage, agent=max(agents, key=lambda a: design.rounds(a, task)))
            last = origin.checkpoint if origin else design.rounds(lineage.agent, task)
        info = design.manifest.tasks[task]
        split = info.scored_split
        # An adaptive run may have given a checkpoint few games, or none.
        each = (deals(design, lineage, t, split) for t in range(last, -1, -1))
        if not (found := next(filter(None, each), None)):
            raise InputError(f"task {task}: games.{split} is 0, so there is none to play")
        return found, max(len(found), info.limits.games[split] if design.adaptive else 0)

    async def _play(self, name: str, inventory: Files, dealt: TrialGames) -> list[Episode]:
        known = self._recorded() if name == "whole" else {}
        found = {
            d: known.get((d.index, key)) for d, key in zip(dealt.deals, dealt.keys, strict=True)
        }
        new = [deal for deal, episode in found.items() if episode is None]
        t = self.subject.origin.checkpoint if self.subject.origin else 0
        played = iter(await play_with(self.player, name, inventory, new, t) if new else [])
        return [episode or next(played) for episode in found.values()]

    def _recorded(self) -> dict[tuple[int, str], Episode]:
        """The run's own games, where this very agent has played them with this inventory."""
        run, origin, player = self.subject.run, self.subject.origin, self.player
        name, task = player.agent.name, player.lineage.task
        if not (run and origin and (origin.agent, origin.task) == (name, task)):
            return {}
        beyond_play = {"inventory": "", "prompts.reflect": ""}
        then, now = (
            (agent.model_dump(exclude=BEYOND_PLAY), manifest.agents[name] | beyond_play)
            for agent, manifest in [
                (agent_spec(run, name), run.manifest),
                (player.agent, player.manifest),
            ]
        )
        if then != now or not self._same_task():
            return {}
        checkpoint = run.lineage(name, task, origin.lineage).checkpoint(origin.checkpoint)
        episodes = checkpoint.episodes(run.manifest.tasks[task].scored_split)
        return {(episode.index, episode.key): episode for episode in episodes}

    def _same_task(self) -> bool:
        run, task = self.subject.run, self.player.lineage.task
        if not run or task not in run.manifest.tasks:
            return False
        then, now = run.manifest.tasks[task], self.player.manifest.tasks[task]
        return task_identity(then) == task_identity(now)


async def play_with(
    player: Player, name: str, inventory: Files, dealt: list[Deal], t: int = 0
) -> list[Episode]:
    """Play games with any inventory. They are kept beside the player's checkpoints."""
    store = Checkpoint(player.lineage.path / f"{name}-{files.digest(inventory)[:8]}")
    if not store.exists():
        store.save_inventory(inventory)
    return await Batch(player, store, t, "experiment").play(dealt)


def _summary(episodes: list[Episode]) -> dict[str, Any]:
    forfeits = sum(episode.forfeit is not None for episode in episodes)
    return {"score": fmean(episode.score for episode in episodes), "forfeits": forfeits}
