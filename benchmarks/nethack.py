"""Keys a second from agent code in the sandbox, and the stored size of a 10,000-turn game."""

import tempfile
import time
from pathlib import Path

import psutil

from plasticity.agents.contract import Use
from plasticity.episodes.session import Finished, GameSession, Preload
from plasticity.sandbox import Spec
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Transcript
from plasticity.tasks.contract import Deal
from plasticity.tasks.nethack import NetHack

TURNS = 10_000
MOST_GAMES = 60

# One key an action, which is the dearest way to play. It roams, fights, and prays when in need.
WANDERER = f"""
import random
rng = random.Random(0)
STEPS = dict(zip("ykuhlbjn", [(r, c) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]))
state, prayed, heading = game.get_state(), -1000, "h"
while not state["done"] and state["status"]["turn"] < {TURNS}:
    screen, status, (row, column) = state["screen"], state["status"], state["cursor"]
    in_need = status["hunger"] in ("Weak", "Fainting") or 7 * status["hp"] <= status["max_hp"]
    if "--More--" in "".join(screen):
        key = " "
    elif not 0 < row < 22 or not 0 < column < 79:
        key = "y" if "to pray?" in screen[0] else "<esc>"
    elif in_need and status["turn"] - prayed > 700:
        key, prayed = "<M-p>", status["turn"]
    else:
        near = {{key: screen[row + r][column + c] for key, (r, c) in STEPS.items()}}
        foes = [key for key, seen in near.items() if seen.isalpha() and seen not in "edfF"]
        if near[heading] in " |-" or rng.random() < 0.2:
            heading = rng.choice([key for key in near if near[key] not in " |-"] or list(near))
        key = foes[0] if foes and rng.random() < 0.9 else heading
    state = game.submit_action(key)
"""
IN_STRINGS = """
for _ in range(2000):
    if game.submit_action("hjkl<esc>")["done"]:
        break
"""


def cpu_seconds() -> float:
    """Of this process, the game's and the sandbox's."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in [me, *me.children(recursive=True)])


def play(task: NetHack, index: int, code: str = WANDERER) -> tuple[Finished, float, float]:
    """A game, with the wall and CPU seconds of its one tool call."""
    case = task.deal(Deal(0, 0, 0, "train", index, index))
    session = GameSession(task, case, Spec(), Preload())
    try:
        wall, cpu = time.perf_counter(), cpu_seconds()
        seen = session.use(Use("python", code, 600, 0))
        wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
        assert not seen.error, seen.output
        return session.finish(), wall, cpu
    finally:
        session.close()


def print_sizes(task: NetHack, game: Finished) -> None:
    episode = Episode(split="train", index=0, key="", score=0, account="")
    began = time.process_time()
    review = task.review(game.play, game.attachments)
    feedback = task.feedback(game.play, review, game.attachments)
    print(f"review and feedback: {time.process_time() - began:.2f} s of CPU")
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = Checkpoint(Path(folder))
        checkpoint.save_episode(episode, game.play, Transcript(), game.attachments)
        checkpoint.save_review(episode, review)
        sizes = {p.name: p.stat().st_size for p in Path(folder).rglob("*") if p.is_file()}
    print(f"stored, less the model's transcript: {sum(sizes.values()) / 1e6:.2f} MB {sizes}")
    print(f"feedback: { {name: len(data) for name, data in feedback.items()} }")


def main() -> None:
    task = NetHack()
    keys = wall = cpu = 0
    for index in range(MOST_GAMES):
        game, game_wall, game_cpu = play(task, index)
        keys, wall, cpu = keys + len(game.play.moves), wall + game_wall, cpu + game_cpu
        print(f"game {index}: {game.play.outcome.summary}; {len(game.play.moves):,} keys")
        if game.play.outcome.details["turns"] >= TURNS:
            print_sizes(task, game)
            break
    else:
        print(f"no game lasted {TURNS:,} turns")
    print(f"{keys / wall:,.0f} keys a second by the clock, {keys / cpu:,.0f} a second of CPU")
    games = [play(task, index, IN_STRINGS) for index in range(3)]
    keys = sum(game.play.outcome.details["keys"] for game, _, _ in games)
    print(f"in strings of five: {keys / sum(wall for _, wall, _ in games):,.0f} keys a second")


if __name__ == "__main__":
    main()
