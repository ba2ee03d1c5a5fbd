"""The task's options and deals."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from importlib import metadata, util
from typing import Annotated, ClassVar, cast

from pydantic import Field

from plasticity.errors import InputError
from plasticity.store.records import Case, Files, Limits, Play, Review
from plasticity.study import Split
from plasticity.tasks.contract import Deal, Game, Task
from plasticity.tasks.nethack import feedback, keys, review
from plasticity.tasks.nethack.cues import CUES
from plasticity.tasks.nethack.game import POINTS_AT_0, POINTS_AT_100, NetHackGame
from plasticity.tasks.nethack.screens import RECORDING

INSTRUCTIONS = """\
The game is NetHack 3.6, and you are a lawful dwarven Valkyrie. Get as many of the game's points \
as you can. They count however the game ends, also if you run out of time. An episode's score \
rises in step with them: it is 0 at {low:,.0f} points and 100 at {high:,.0f}, with no ceiling.

An action is one key or a string of up to {action_keys:,} keys, pressed in order, such as "k", \
"20s" or "#pray<enter>y". Each character is its own key, "<" and ">" too. {notation}. Real \
control characters, such as Python's "\\x1b", work as well. Move with hjklyubn: there is no number \
pad and there are no arrow keys. Gold, scrolls, potions and wands are picked up automatically. \
A game ends after {max_keys:,} keys.

Four keys do nothing here but use up a turn: <C-p> (earlier messages), V (history), S (save) and O \
(options). Explore mode is off.

Nothing is answered or dismissed for you: --More--, menus and questions wait for your keys. You \
get the screen as it is after an action's last key.

The state has `done`; `screen`, 24 strings of 80 characters; `colors`, the same shape with a hex \
digit for each cell's terminal colour (0 black, 1 red, 2 green, 3 brown, 4 blue, 5 magenta, 6 \
cyan, 7 grey, and 8 more for bright); `cursor`, [row, column] from 0; `monsters`, the [row, \
column] of each one that the screen shows, and `pets`, the tame ones among them; and `status`, \
with `score`, `turn`, `depth`, `hp`, `max_hp`, `power`, `max_power`, `ac`, `level`, `experience`, \
`gold`, `hunger` (the status line's word, or "") and `conditions` (a list of its words, such as \
"Blind")."""


class NetHack(Task):
    """New games at each checkpoint, which are scored and then go to reflection."""

    limits = Limits(
        games={"train": 10, "id": 0, "ood": 0},
        max_calls=None,
        tool_seconds=600,
        episode_seconds=7200,
        reflection_calls=None,
        reflection_seconds=3600,
    )
    scale = "nethack"
    scored_split = "train"
    keeps_points = True
    family = "nethack"
    picture = "terminal"
    cues = CUES
    failures: ClassVar[Mapping[str, str]] = review.FAILURES

    max_keys: Annotated[int, Field(ge=1, strict=True)] = 1_000_000
    """Keeps a program that is stuck in a loop from filling memory with its moves."""

    def instructions(self) -> str:
        return INSTRUCTIONS.format(
            low=POINTS_AT_0,
            high=POINTS_AT_100,
            action_keys=keys.MAX_ACTION_KEYS,
            notation=keys.NOTATION,
            max_keys=self.max_keys,
        )

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        _require_nle()
        return []

    def engines(self) -> dict[str, str]:
        _require_nle()
        return {"nle": metadata.version("nle")}

    def deal(self, deal: Deal) -> Case:
        rng = replace(deal, lineage=0).rng()  # every lineage meets the same games
        # 53 bits survive any reader of JSON.
        seeds = [rng.getrandbits(53) for _ in ("core", "display", "levels")]
        key = hashlib.sha256(repr(seeds).encode()).hexdigest()[:16]
        return Case(key=key, setup={"seeds": list(seeds)}, label="dwarven Valkyrie")

    def start(self, case: Case) -> Game:
        return NetHackGame(cast(list[int], case.setup["seeds"]), self.max_keys)

    def review(self, play: Play, recordings: Files) -> Review:
        return review.review(play, recordings[RECORDING])

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        return feedback.feedback(play, review, recordings)


def _require_nle() -> None:
    if util.find_spec("nle") is None:
        raise InputError('nethack needs the extra `nethack`: in a clone, pip install ".[nethack]"')
