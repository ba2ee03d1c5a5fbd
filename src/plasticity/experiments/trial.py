"""One agent plays the same games with an inventory, and with parts of it taken out."""

from dataclasses import dataclass, replace
from itertools import count
from statistics import fmean

from plasticity.analysis.sources import agent_spec
from plasticity.episodes.batch import Batch
from plasticity.episodes.dealer import deals
from plasticity.episodes.jobs import together
from plasticity.episodes.player import Player
from plasticity.errors import InputError
from plasticity.experiments.records import Removal, Trial
from plasticity.experiments.removal import sharing, without
from plasticity.experiments.subjects import Subject
from plasticity.metrics import paired_difference
from plasticity.running.resume import AGENT_MAY_CHANGE
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.design import Design
from plasticity.store.records import Episode, Files
from plasticity.store.tracking import Artifact
from plasticity.study import slug
from plasticity.tasks.contract import Deal

MOST_PASSED_OVER = 200
"""Deals in a row that are no use, after which a task is taken to have no more."""
BEYOND_PLAY = {*AGENT_MAY_CHANGE, "gate", "price"}
"""The agent's settings that have no bearing on a game."""


@dataclass(frozen=True)
class TrialGames:
    """The games of a trial."""

    deals: list[Deal]
    keys: list[str]
    left_out: int


@dataclass(frozen=True)
class TrialSetup:
    player: Player
    subject: Subject
    artifacts: list[Artifact]
    """Those to take out, one at a time."""

    async def deal(self, games: int | None) -> TrialGames:
        """The checkpoint's own scored games, then more of their kind if need be."""
        own = self._own_deals()
        chosen: dict[Deal, str] = {}
        left_out: set[str] = set()
        passed_over = 0
        for index in count():
            if len(chosen) == (games or len(own)) or passed_over == MOST_PASSED_OVER:
                break
            beyond = index + 1 - len(own)
            deal = own[min(index, len(own) - 1)]
            deal = replace(deal, index=index, serial=deal.serial + max(0, beyond))
            key = (await self.player.dealer.case(deal)).key
            passed_over += 1
            if key in self.subject.trained:
                left_out.add(key)
            elif index < len(own) or key not in chosen.values():
                chosen[deal], passed_over = key, 0
        if not chosen:
            task = self.player.lineage.task
            raise InputError(f"{task} has no game that {self.subject.label} has not trained on")
        return TrialGames(list(chosen), list(chosen.values()), len(left_out))

    async def play(self, dealt: TrialGames) -> Trial:
        whole = self.subject.inventory
        parts = [without(whole, artifact) for artifact in self.artifacts]
        names = [f"without-{slug(artifact.id)}" for artifact in self.artifacts]
        arms = {files.digest(part): (name, part) for name, part in zip(names, parts, strict=True)}
        arms |= {files.digest(whole): ("whole", whole), files.digest({}): ("empty", {})}
        played: dict[str, list[Episode]] = {}

        async def play_arm(digest: str) -> None:
            name, inventory = arms[digest]
            played[digest] = await self._play(f"{name}-{digest[:8]}", inventory, dealt)

        await together(*map(play_arm, arms))
        scores = [episode.score for episode in played[files.digest(whole)]]

        def removal(artifact: Artifact | None, part: Files) -> Removal:
            episodes = played[files.digest(part)]
            return Removal(
                artifact=artifact.id if artifact else None,
                description=artifact.description if artifact else "",
                shares_files_with=sharing(whole, artifact) if artifact else [],
                score=fmean(episode.score for episode in episodes),
                forfeits=_forfeits(episodes),
                worth=paired_difference(scores, [e.score for e in episodes], dealt.keys),
            )

        return Trial(
            agent=self.player.agent.name,
            task=self.player.lineage.task,
            inventory=self.subject.label,
            origin=self.subject.origin,
            split=dealt.deals[0].split,
            games=len(scores),
            left_out=dealt.left_out,
            score=fmean(scores),
            forfeits=_forfeits(played[files.digest(whole)]),
            without=[*map(removal, self.artifacts, parts), removal(None, {})],
        )

    def _own_deals(self) -> list[Deal]:
        lineage, run, origin = self.player.lineage, self.subject.run, self.subject.origin
        task = lineage.task
        design, t = Design(self.player.manifest), 0
        if run and self._same_task():
            design = run.design
            agents = [origin.agent] if origin else [agent.name for agent in run.study.agents]
            lineage = replace(lineage, agent=max(agents, key=lambda a: design.rounds(a, task)))
            t = origin.checkpoint if origin else design.rounds(lineage.agent, task)
        split = design.manifest.tasks[task].scored_split
        if not (found := deals(design, lineage, t, split)):
            raise InputError(f"task {task}: games.{split} is 0, so there is none to play")
        return found

    async def _play(self, name: str, inventory: Files, dealt: TrialGames) -> list[Episode]:
        known = self._recorded() if inventory == self.subject.inventory else {}
        found = {
            d: known.get((d.index, key)) for d, key in zip(dealt.deals, dealt.keys, strict=True)
        }
        new = [deal for deal, episode in found.items() if episode is None]
        arm = Checkpoint(self.player.lineage.path / name)
        if new and not arm.exists():
            arm.save_inventory(inventory)
        t = self.subject.origin.checkpoint if self.subject.origin else 0
        played = iter(await Batch(self.player, arm, t, "experiment").play(new))
        return [episode or next(played) for episode in found.values()]

    def _recorded(self) -> dict[tuple[int, str], Episode]:
        """The run's own games, where this very agent has played them with this inventory."""
        run, origin, player = self.subject.run, self.subject.origin, self.player
        name, task = player.agent.name, player.lineage.task
        if not (run and origin and (origin.agent, origin.task) == (name, task)):
            return {}
        then, now = (
            (agent.model_dump(exclude=BEYOND_PLAY), manifest.agents[name] | {"inventory": ""})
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
        return run is not None and run.manifest.tasks.get(task) == self.player.manifest.tasks[task]


def _forfeits(episodes: list[Episode]) -> int:
    return sum(episode.forfeit is not None for episode in episodes)
