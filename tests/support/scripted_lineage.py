"""A run folder written by hand from real games, so that the truth about each failure is known."""

import random

import plasticity
from plasticity.analysis.history import read_unpriced
from plasticity.analysis.sources import open_sources
from plasticity.diagnosis.artifact_timeline import checkpoint_views
from plasticity.diagnosis.decisions import by_rules, classify, graded_games
from plasticity.running.description import describe
from plasticity.store.records import Episode, Transcript
from tests.support.generated import beliefs, play_knowing


def empty_run(path, task, rounds, agent=None, **study):
    """The run, and its task."""
    agents = [{"model": "reference/static"} | (agent or {})]
    described = describe(plasticity.Study(rounds=rounds, agent=agents, task=[task], **study))
    path.mkdir(exist_ok=True)
    (run := plasticity.Run(path)).save_manifest(described.manifest)
    return run, *described.tasks.values()


def deals(run, t):
    (info,) = run.manifest.tasks.values()
    for split, count in info.limits.games.items():
        for n in range(count):
            yield plasticity.Deal(run.study.seed, 0, t, split, n, t * count + n)


def store(checkpoint, deal, play, review, opened=()):
    play.used = list(opened)
    for move in play.moves:
        move.used = len(play.used)
    name = f"{checkpoint.path.name}-{deal.split}-{deal.index}"
    episode = Episode(
        split=deal.split,
        index=deal.index,
        key=play.case.key,
        score=play.outcome.score,
        account=name,
    )
    checkpoint.save_episode(episode, play, Transcript(), {})
    checkpoint.save_review(episode, review)


def play_lineage(run, task, files, keeps=1.0, opens=1.0, applies=1.0):
    """Play a learner that keeps, opens and applies its notes with these chances.

    Returns what its notes claim at each checkpoint, and each ID failure's true class.
    Of the rules that it does not keep, it notes half with a wrong value.
    """
    seed, rng = run.study.seed, random.Random(0)
    rules, wrong = {rule.id: rule for rule in task.rules}, beliefs(task, run.study.seed, set())
    shown, kept, claims, notes, truth = set(), set(), {}, [], set()
    for t in range(run.study.rounds + 1):
        checkpoint, told = run.lineages()[0].checkpoint(t), []
        checkpoint.save_inventory({})
        notes.append(dict(claims))
        for deal in deals(run, t):
            opened = rng.random() < opens
            known = {rule for rule in sorted(kept) if opened and rng.random() < applies}
            play, review = play_knowing(task, task.deal(deal), known)
            store(checkpoint, deal, play, review, files if opened else ())
            told += review.reveals * (deal.split == "train")
            for rule in set(review.needs) - known if t and deal.split == "id" else ():
                held = "used" if opened else "not_used"
                cause = held if rule in kept else "no_artifact" if rule in shown else "not_shown"
                truth.add((t, deal.index, rule, cause))
        for rule in told:
            if rule in kept or rng.random() < keeps:
                kept.add(rule)
                claims[rules[rule]] = task.book(seed)[rule]
            elif rng.random() < 0.5:
                claims[rules[rule]] = wrong[rule]
        shown.update(told)
    return notes, truth


def save_notes(run, notes, write):
    for checkpoint, claims in zip(run.lineages()[0].checkpoints(), notes, strict=True):
        name, text = write(claims)
        checkpoint.save_inventory({name: text.encode()} if claims else {})


def diagnosed(run):
    """Each failure's class by the rules, in the form of `play_lineage`'s truth."""
    (history,) = read_unpriced(open_sources(run))
    return {
        (view.t, game.episode.index, one.failure.kind, "not_shown" if one.not_shown else one.cause)
        for view in checkpoint_views(history)
        for game in graded_games(view)
        for one in classify(game, by_rules(game))
        if view.t
    }
