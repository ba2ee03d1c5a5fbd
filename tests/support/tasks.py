"""Loading and playing tasks in tests."""

import plasticity
from plasticity import Deal, TaskSpec
from plasticity.store.records import Move, Play
from plasticity.tasks.registry import load_task
from tests.support.doubling import ROOT, study

EXAMPLES = ROOT / "examples" / "own-task"


def load(name, folder=ROOT, **options):
    return load_task(TaskSpec(name=str(name), **options), folder)


def deal(task, split="train", serial=0, seed=0, lineage=0):
    return task.deal(Deal(seed, lineage, 0, split, serial, serial))


def answer(task, case, action, scratch=None):
    """A game of one action: its play, and the failures that its review names."""
    game = task.start(case)
    game.submit(action)
    outcome = game.outcome(game.files() | (scratch or {}))
    play = Play(case=case, prompt=game.prompt(), outcome=outcome, moves=[Move(action=action)])
    (grade,) = task.review(play, game.recordings()).grades
    return play, grade


def run_example(server, path, out, games, **changes):
    """Run a study file as it stands, but smaller, and with the scripted model."""
    given = plasticity.load_study(path)
    (scripted,) = plasticity.Study(**study(server)).agents
    agents = [
        scripted.model_copy(update={"name": a.name, "prompts": a.prompts}) for a in given.agents
    ]
    tasks = [task.model_copy(update={"games": plasticity.Games(**games)}) for task in given.tasks]
    smaller = {"agents": agents, "tasks": tasks, "rounds": 1} | changes
    return plasticity.run(given.model_copy(update=smaller), out)


def curve(run, split="id"):
    scores = [[e.score for e in c.episodes(split)] for c in run.lineages()[0].checkpoints()]
    return [sum(some) / len(some) for some in scores]


def vouch(path, refusal):
    """Add the line that a refusal ends with."""
    path.write_text(f"{path.read_text()}{str(refusal.value).splitlines()[-1]}\n")
