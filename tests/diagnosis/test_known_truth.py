"""The diagnosis and the ideal curve, where what each note holds and each game needed is known."""

import json
import random

import pytest

import plasticity
from plasticity.diagnosis import diagnose
from plasticity.diagnosis.facts import states
from plasticity.tasks.sql.conventions import Conventions
from tests.support.doubling import cli
from tests.support.generated import NAMES, act
from tests.support.notes import WRITERS, quoted
from tests.support.scripted_lineage import (
    deals,
    diagnosed,
    empty_run,
    play_lineage,
    save_notes,
    store,
)
from tests.support.tasks import load

FILES = [write({})[0] for write in WRITERS]
ITEMS = ["invoice", "refund", "password", "export", "webhook", "parcel", "coupon", "avatar"]
UNSEEN = ["firewall", "tracking", "backup", "licence"]
WORDINGS = ["Help with the {} please", "My {} is broken", "A question about a {}"]
QUEUES = ["amber", "cedar", "delta", "fjord"]


def lineage(path, name="extract", rounds=5, held_out=12, agent=None, **chances):
    games = {"id": held_out, "ood": 0}
    run, task = empty_run(path, {"name": name, "games": games}, rounds, agent)
    notes, truth = play_lineage(run, task, FILES, **chances)
    save_notes(run, notes, quoted)
    return run, notes, truth


@pytest.mark.parametrize("name", NAMES)
def test_failures_fall_in_their_true_class_however_notes_are_worded(tmp_path, name):
    size = {"rounds": 3, "held_out": 5} if name == "sql-hard" else {}
    run, notes, truth = lineage(tmp_path, name, keeps=0.6, opens=0.7, applies=0.7, **size)
    assert {cause for *_, cause in truth} == {"used", "not_used", "no_artifact", "not_shown"}
    for write in WRITERS:
        save_notes(run, notes, write)
        found = diagnosed(run)
        assert len(found) == len(truth)
        assert len(found & truth) >= 0.95 * len(truth), write.__name__


@pytest.mark.parametrize(
    ("chances", "bottleneck"),
    [
        ({}, "too_little_experience"),
        ({"keeps": 0, "rounds": 9}, "no_artifact"),
        ({"opens": 0, "rounds": 9}, "not_used"),
        ({"applies": 0, "rounds": 9}, "used"),
        ({"keeps": 0, "agent": {"feedback": "outcomes"}}, "too_little_experience"),
    ],
)
def test_the_verdict_names_the_planted_fault(tmp_path, chances, bottleneck):
    run, *_ = lineage(tmp_path, held_out=4, **chances)
    assert diagnose(run).agents[0].verdict.bottleneck == bottleneck


@pytest.mark.parametrize(("keeps", "least", "most"), [(1, 1, 1), (0.6, 0.1, 0.8), (0, 0, 0)])
def test_the_ideal_curve_tells_how_much_a_learner_captured(tmp_path, keeps, least, most):
    run, *_ = lineage(tmp_path, rounds=7, keeps=keeps)
    (curve,) = plasticity.results(run, draws=0).curves
    assert least <= curve.ideal.captured <= most
    assert curve.ideal.points[0].ideal == 0 < curve.ideal.points[-1].ideal
    assert all(point.score <= point.ideal for point in curve.ideal.points)
    assert [point.score for point in curve.ideal.points] == [p.score for p in curve.points]


def test_without_remarks_even_the_ideal_learns_nothing(tmp_path):
    run, *_ = lineage(tmp_path, keeps=0, held_out=4, agent={"feedback": "outcomes"})
    ideal = plasticity.results(run, draws=0).curves[0].ideal
    assert ideal.captured is None and {point.ideal for point in ideal.points} == {0}


def test_a_note_that_nobody_opened_is_said_to_be(tmp_path):
    run, *_ = lineage(tmp_path, rounds=1, held_out=2, opens=0)
    assert "Never opened" in " ".join(cli("diagnose", run.path).stdout.split())
    assert "Never opened" in plasticity.write_report(run).read_text()


@pytest.mark.parametrize(
    ("name", "note", "held"),
    [
        ("status_codes", "Open orders: status IN ({open[1]}, {open[0]})", True),
        ("status_codes", "- {open[0]}/{open[1]} = open", True),
        (
            "status_codes",
            "Status codes: completed is {done[0]}, {done[1]}. Open is unknown.",
            False,
        ),
        ("region_codes", "North → zone {north}", True),
        ("region_codes", "Regions: South = {south}; North not seen yet", False),
        ("soft_deletes", "Always add `flag <> {known.soft_deletes}`", True),
        ("soft_deletes", "Some flag marks deleted rows.", False),
        ("test_accounts", "exclude kind='{known.test_accounts}' (internal)", True),
        ("units", "Divide amounts by {known.units:,}.0", True),
        ("units", "Divide amounts by {known.units}0", False),
    ],
)
def test_a_note_on_sql_must_hold_the_very_code(name, note, held):
    known = Conventions.of(0)
    codes = {"open": known.codes("open"), "done": known.codes("completed")}
    text = note.format(known=known, north=known.zone("North"), south=known.zone("South"), **codes)
    assert (states(text, known.fact(name, "open", "North")) == "yes") == held


def queue_of(item):
    return QUEUES[(ITEMS + UNSEEN).index(item) % len(QUEUES)]


def tickets(tmp_path, note, knows):
    """Training shows 8 of 12 items. Players open the note, and are right about `knows`."""
    rng = random.Random(0)
    rows = [
        {
            "input": f"{wording.format(item)} {rng.randbytes(16).hex()}",
            "target": queue_of(item),
            "split": split,
        }
        for split, items in [("train", ITEMS), ("id", ITEMS + UNSEEN)]
        for item in items
        for wording in WORDINGS * 2
    ]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    spec = {"name": str(tmp_path / "t.jsonl"), "split_column": "split"}
    run, task = empty_run(tmp_path / "run", spec | {"games": {"train": 24, "id": 36}}, 1)
    task.prepare(0, {"train": 48, "id": 72, "ood": 0})
    for t in (0, 1):
        checkpoint = run.lineages()[0].checkpoint(t)
        checkpoint.save_inventory({"notes.md": note.encode()} if t else {})
        for deal in deals(run, t):
            prompt = task.start(case := task.deal(deal)).prompt()
            guess = next((queue_of(item) for item in knows if t and item in prompt), "oncall")
            store(checkpoint, deal, *act(task, case, guess), ["notes.md"] * t)
    return diagnose(run).agents[0]


@pytest.mark.parametrize(
    "note",
    [
        "\n".join(f"- {item} -> {queue_of(item)}" for item in ITEMS),
        "\n".join(f"{q}: {', '.join(i + 's' for i in ITEMS if queue_of(i) == q)}" for q in QUEUES),
    ],
    ids=["by item", "by queue"],
)
def test_a_note_does_not_cover_items_that_training_never_showed(tmp_path, note):
    found = tickets(tmp_path, note, knows=ITEMS)
    assert found.failures.total == found.failures.no_artifact == found.not_shown > 5
    assert found.verdict.bottleneck == "too_little_experience"


def test_a_note_covers_the_items_that_it_lists(tmp_path):
    found = tickets(tmp_path, "\n".join(f"| {i} | {queue_of(i)} |" for i in ITEMS), knows=UNSEEN)
    assert found.failures.total == found.failures.used > 5
    assert found.verdict.bottleneck == "used"


def test_a_note_in_other_words_is_left_to_the_judge(tmp_path):
    found = tickets(tmp_path, "Money is amber or cedar, and the rest delta or fjord.", UNSEEN)
    assert found.verdict.bottleneck == "cannot_tell"
    assert "--judge" in found.verdict.sentence


def test_a_start_at_the_ceiling_leaves_no_room(tmp_path):
    run, task = empty_run(tmp_path, {"name": "extract", "games": {"train": 1, "ood": 0}}, 1)
    for t in (0, 1):
        (checkpoint := run.lineages()[0].checkpoint(t)).save_inventory({})
        for deal in deals(run, t):
            case = task.deal(deal)
            store(checkpoint, deal, *act(task, case, task.solve(case.setup, task.book(0))))
    assert diagnose(run).agents[0].verdict.bottleneck == "no_room"


@pytest.mark.parametrize("name", NAMES)
def test_each_remark_holds_its_own_rule_and_no_other(name):
    task = load(name)
    for seed in range(5):
        book = task.book(seed)
        for rule in task.rules:
            holders = [r for r in task.rules if states(r.remark(book), rule.fact(book)) == "yes"]
            assert holders == [rule]


@pytest.mark.parametrize(
    ("targets", "bottleneck"),
    [(range(4), "cannot_tell"), ([f"queue {n}" for n in range(30)], "too_little_experience")],
    ids=["an exam", "labels that training lacked"],
)
def test_where_no_word_of_an_input_stands_for_its_answer(tmp_path, targets, bottleneck):
    rng = random.Random(0)
    rows = [
        {"input": " ".join(f"w{rng.randrange(400)}" for _ in range(12)), "target": target}
        for target in rng.choices(targets, k=120)
    ]
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    spec = {"name": str(path), "games": {"train": 5, "id": 20}}
    run, task = empty_run(tmp_path / "run", spec, 1)
    for t in (0, 1):
        checkpoint = run.lineages()[0].checkpoint(t)
        checkpoint.save_inventory({"notes.md": b"Work step by step."} if t else {})
        for deal in deals(run, t):
            store(checkpoint, deal, *act(task, task.deal(deal), "99"), ["notes.md"] * t)
    assert diagnose(run).agents[0].verdict.bottleneck == bottleneck
