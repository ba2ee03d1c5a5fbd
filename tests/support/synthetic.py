"""Run folders of any size, made of dice throws. No agent plays, and no model is called."""

import json
import random
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from itertools import count
from unittest import mock

from plasticity.store import design, files
from plasticity.store.records import (
    FORMAT,
    Attempt,
    Case,
    Episode,
    Frame,
    Grade,
    Limits,
    Manifest,
    Move,
    Outcome,
    Play,
    Review,
    Tariff,
    TaskInfo,
    ToolCall,
    Transcript,
    Turn,
    Usage,
)
from plasticity.store.run import Run
from plasticity.study import SPLITS, Price, Study

PRICE = Price(input=2, output=10, cache_read=0.2)
CALL = Usage(input=40_000, output=2_000, cache_read=30_000)
"""At `PRICE`, $0.10 at list prices and $0.046 billed."""
REFLECTION_CALLS = 4


def rising(start=15, end=85, half=3):
    """The true ID score by checkpoint, of an agent that is half way there after `half` rounds."""
    return lambda t: start + (end - start) * t**3 / (t**3 + half**3)


@dataclass(frozen=True)
class Player:
    """A made-up agent."""

    score: Callable[[int], float] = field(default_factory=rising)
    calls: Callable[[int], int] = lambda t: 1
    """Model calls a game, by checkpoint."""
    forfeits: Callable[[int], float] = lambda t: 0
    """The share of games that it forfeits. `score` is its score in the others."""
    usage: Usage = CALL
    edits: bool = True
    nominal: bool = False
    settings: dict = field(default_factory=dict)
    """More keys of its `[[agent]]` table."""


def task_info(name="hex", train=8, id=12, ood=4, **changes):
    limits = Limits(games={"train": train, "id": id, "ood": ood})
    failures = {"blunder": "a winning position was thrown away"}
    fields = {"version": "1", "picture": "hex", "failures": failures} | changes
    return TaskInfo(name=name, limits=limits, **fields)


def write_run(
    path, players=None, tasks=None, *, rounds=8, stop=None, edit=None, full=False, **study
):
    """Write a run, and return it.

    `players` maps names to `Player`s, `tasks` lists `task_info`s, and `study` holds more keys of
    the study file. `stop=(t, n)` ends each lineage after n games of checkpoint t.
    `edit(episode, t)` may change each `Episode` in place. With `full`, each game also gets its
    play, transcript and review, which takes about a millisecond a game.
    """
    players, tasks = players or {"learner": Player()}, tasks or [task_info()]
    agents = [{"name": n, "model": f"synthetic/{n}"} | p.settings for n, p in players.items()]
    spec = {"agent": agents, "task": [{"name": task.name} for task in tasks], "rounds": rounds}
    run = Run(path)
    with mock.patch("os.fsync"):
        run.save_manifest(
            Manifest(
                format=FORMAT,
                version="0",
                created=time.time(),
                study=Study.model_validate(spec | study),
                scheduled_rounds=rounds,
                tasks={task.name: task for task in tasks},
            )
        )
        for agent in run.study.agents:
            tariff = Tariff(price=PRICE, nominal=players[agent.name].nominal)
            run.ledger.freeze(agent.name, agent.model, tariff)
        for lineage in run.lineages():
            Writer(run, lineage, players[lineage.agent]).write(stop, edit, full)
    return Run(path)


class Writer:
    """Writes one lineage. Tests also use it to add charges of their own."""

    def __init__(self, run, lineage, player=None):
        self.run, self.lineage, self.player = run, lineage, player or Player()
        self.model = next(a.model for a in run.study.agents if a.name == lineage.agent)
        self.name = f"{lineage.agent}/{lineage.task}/{lineage.number}"
        self.rng = random.Random(f"{run.study.seed}/{self.name}")
        self.lines = []

    def charge(self, t, purpose, calls=1, *, used=True, settled=True):
        """Open an account with so many calls, and return its id. `flush` writes it."""
        account, lineage = random.randbytes(8).hex(), self.lineage
        usage = asdict(self.player.usage)
        whose = [account, lineage.agent, lineage.task, lineage.number, t, purpose]
        rows = []
        for n in range(calls):
            rows.append(["reserve", f"{account}{n}", whose, self.model, 0.5])
            if settled:
                rows.append(["settle", f"{account}{n}", usage, used, self.model, None])
        self.lines += [json.dumps(row) + "\n" for row in rows]
        return account

    def flush(self):
        files.append_line(self.run.ledger.path, "".join(self.lines).encode())
        self.lines = []

    def write(self, stop, edit, full):
        last, games = stop or (self.run.design.rounds(self.lineage.agent, self.lineage.task), None)
        for t in range(last + 1):
            checkpoint = self.lineage.checkpoint(t)
            checkpoint.save_inventory(self.inventory(t))
            planned = self.run.design.games(self.lineage.agent, self.lineage.task, t)
            places = [(split, n) for split in SPLITS for n in range(planned[split])]
            for split, index in places[: games if t == last else None]:
                episode = self.episode(t, split, index)
                if edit:
                    edit(episode, t)
                if full:
                    self.save(checkpoint, episode, t)
                else:
                    files.append_line(checkpoint.path / "episodes.jsonl", files.dump(episode))
            if t < last and design.trains(self.run.study, self.lineage.task, t):
                self.reflect(checkpoint, t)
        self.flush()

    def inventory(self, t):
        if not t or not self.player.edits:
            return {}
        return {"notes.md": "".join(f"Lesson {n + 1}.\n" for n in range(t)).encode()}

    def episode(self, t, split, index):
        fixed = self.run.study.held_out == "fixed" and split != "train"
        key = f"{self.lineage.task}/{self.run.study.seed}/{self.lineage.number}/{split}/{index}"
        forfeit = self.rng.random() < self.player.forfeits(t)
        chance = self.player.score(t) * (0.7 if split == "ood" else 1)
        won = not forfeit and self.rng.uniform(0, 100) < chance
        calls = self.player.calls(t)
        return Episode(
            split=split,
            index=index,
            key=key if fixed else f"{key}/{t}",
            label=("red", "blue")[index % 2],
            score=100 * won,
            summary="won" if won else "lost",
            forfeit="calls" if forfeit else None,
            moves=4,
            calls=calls,
            seconds=1,
            account=self.charge(t, split, calls),
        )

    def save(self, checkpoint, episode, t):
        cells = self.rng.sample(range(36), 2 * episode.moves)
        names = [f"{'abcdef'[cell % 6]}{cell // 6 + 1}" for cell in cells]
        used = list(self.inventory(t))
        pairs = zip(names[::2], names[1::2], count(), strict=False)
        moves = [Move(action=a, reply=b, turn=n, used=len(used)) for a, b, n in pairs]
        outcome = Outcome(score=episode.score, summary=episode.summary)
        case = Case(key=episode.key, label=episode.label)
        calls = [
            ToolCall(id="1", name="submit_action", arguments={"action": a}) for a in names[::2]
        ]
        turns = [Turn(text="A synthetic move.", calls=[call]) for call in calls]
        play = Play(case=case, outcome=outcome, moves=moves, used=used)
        checkpoint.save_episode(episode, play, Transcript(prompt="Play.", turns=turns), {})
        grades = [] if episode.score else [Grade(move=1, note="blunder", failures=["blunder"])]
        checkpoint.save_review(episode, Review(grades=grades, frames=_frames(cells, names)))

    def reflect(self, checkpoint, t):
        attempt = Attempt(
            number=1,
            account=self.charge(t, "reflection", REFLECTION_CALLS),
            explanation="A synthetic edit.",
            accepted=True,
        )
        checkpoint.save_attempt(attempt, Transcript(), self.inventory(t + 1))


def _frames(cells, names):
    board, frames = ["."] * 36, [Frame(picture="/".join(["." * 6] * 6))]
    for ply, (cell, name) in enumerate(zip(cells, names, strict=True)):
        board[cell] = "RB"[ply % 2]
        picture = "/".join("".join(board[row : row + 6]) for row in range(0, 36, 6))
        frames.append(Frame(picture=picture, action=name, move=None if ply % 2 else ply // 2))
    return frames
