"""The built-in learners' own rules, and that what they write reaches every kind of player."""

import asyncio
import json
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import plasticity
from plasticity import Round, Study, TrainingGame
from plasticity.learning import contract
from plasticity.learning.contract import Rejection
from plasticity.learning.evidence import Quotations, describe
from plasticity.learning.examples import Examples
from plasticity.learning.gepa import Gepa
from plasticity.learning.playbook import Playbook
from plasticity.learning.playbook.lesson_edits import Edit, apply_edits, read_edits, size
from plasticity.store import tracking
from tests.support import doubling
from tests.support.labels import script, tables
from tests.support.server import Fault, ModelServer, Reply, Usage

ROW = "my parcel from the depot in Leeds never came to the door last week"


class Scripted:
    """Stands in for a run. A game is won by an inventory that holds `winning`."""

    def __init__(self, *replies, winning=b"amber"):
        self.replies, self.winning, self.prompts, self.tried = list(replies), winning, [], []

    async def ask(self, prompt, system, shorter):
        self.prompts.append(prompt)
        return self.replies.pop(0)

    async def practice(self, inventory, games):
        self.tried.append(text := b"".join(inventory.values()))
        names = [f"new-{n}" for n in range(games)] if isinstance(games, int) else games
        return [TrainingGame(name, 100 * (self.winning in text)) for name in names]

    def learn(self, learner, games, before=None, **changes):
        """Returns the round, with the new inventory in place of the parent."""
        values = {"number": 0, "instructions": "Sort.", "full_marks": 100, "harness": "chat"}
        values |= {"inventory": {}, "start": {}, "notes_file": "notes.md", "rejections": []}
        values |= {"state": {}, "rng": random.Random(0), "handle": "test"}
        round = Round(**values | (vars(before) if before else {}) | {"games": games} | changes)
        contract.services["test"] = self
        try:
            round.inventory = asyncio.run(learner.learn(round))
        finally:
            del contract.services["test"]
        return round


def row(prompt, answer="amber"):
    return TrainingGame(prompt, 0, prompt=prompt, right_answer=answer)


def replies(round):
    lines = round.inventory["examples.jsonl"].splitlines()
    return [json.loads(line)["messages"][-1]["content"] for line in lines]


@given(st.lists(st.tuples(st.text(), st.sampled_from("abc")), max_size=12), st.integers(1, 600))
def test_examples_stay_within_their_limit_and_are_whole(rows, limit):
    round = Scripted().learn(Examples(max_characters=limit), [row(*pair) for pair in rows])
    text = round.inventory.get("examples.jsonl", b"")
    assert len(text.decode()) <= limit
    pairs = [[m["content"] for m in json.loads(line)["messages"]] for line in text.splitlines()]
    assert {tuple(pair) for pair in pairs} <= set(rows)


def test_full_examples_make_room_for_a_new_answer():
    learner = Examples(max_characters=300)
    first = Scripted().learn(learner, [row(f"q{n}") for n in range(9)])
    assert replies(first) == ["amber"] * 3
    assert replies(Scripted().learn(learner, [row("q9", "birch")], first))[1:] == ["amber", "birch"]


def test_without_right_answers_the_episodes_that_scored_are_the_examples():
    def episode(score):
        turns = [
            ("user", f"start {score}"),
            ("assistant", "a"),
            ("user", "go on"),
            ("assistant", f"{score}"),
        ]
        return TrainingGame("", score, messages=[{"role": r, "content": c} for r, c in turns])

    games = [episode(score) for score in (50, 0, 100)]
    assert replies(Scripted().learn(Examples(), games)) == ["50", "100"]
    assert replies(Scripted().learn(Examples(max_characters=200), games)) == ["100"]


@pytest.mark.parametrize(
    ("line", "edit"),
    [
        ("ADD: Use `x`", Edit(None, "Use `x`")),
        ("- **ADD:** **Never** guess", Edit(None, "**Never** guess")),
        ("3. **Add**: a: b\r", Edit(None, "a: b")),
        ("`ADD: a`", Edit(None, "a")),
        ("REPLACE #2: b", Edit(2, "b")),
        ("Delete lesson 12.", Edit(12, "")),
        ("DELETE 3 (it misled)", Edit(3, "")),
        ("Delete 3 rows before you count.", None),
        ("Adding: this", None),
        ("REPLACE 2:", None),
        ("NO EDITS", None),
        ("ADD: <the new lesson>", None),
        ("DELETE <number>", None),
    ],
)
def test_edits_are_read_as_models_write_them(line, edit):
    assert read_edits(f"Some thoughts.\n```\n{line}\n```") == [edit] * bool(edit)


words = st.text("abc", min_size=1, max_size=9)
edits = st.builds(Edit, st.none(), words) | st.builds(Edit, st.integers(0, 5), words | st.just(""))


@given(st.lists(words, unique=True, max_size=4), st.lists(edits), st.integers(0, 9))
def test_edits_keep_to_the_limit_and_touch_only_what_they_name(lessons, edits, spare):
    edited = apply_edits(lessons, edits, size(lessons) + spare, lambda text: False)
    assert size(edited.lessons) <= size(lessons) + spare
    assert len(edited.made) + len(edited.refused) == len(edits)
    named = {edit.number for edit in edits}
    assert {x for n, x in enumerate(lessons, 1) if n not in named} <= set(edited.lessons)


def test_a_playbook_refuses_copies_and_remembers_what_was_rejected():
    model = Scripted(f"ADD: Parcels go to amber.\nADD: '{ROW.upper()}!' is amber", "DELETE 1")
    first = model.learn(Playbook(), [row(ROW)])
    assert first.inventory["notes.md"].endswith(b"\n\n- Parcels go to amber.\n")
    gate = Rejection(0, 'Add "Always birch"', ["it scored 20 points lower"])
    assert model.learn(Playbook(), [], first, rejections=[gate]).inventory == {}
    for remembered in ("1. Parcels go to amber.", "quotes a training input", "Always birch"):
        assert remembered in model.prompts[1]


def test_wording_that_inputs_share_is_no_quotation():
    common = "Answer with the name of one queue, in lower case, and nothing else."
    games = [row(f"{common} {ROW}"), row(f"{common} Hello"), row("我的包裹上周一直没有送到门口")]
    copies = Quotations(games, "").in_text
    assert copies(ROW) and copies("如果包裹上周一直没有送到")
    assert not copies(common) and not copies("A parcel that never came is amber.")


def test_a_long_game_is_cut_to_size_and_keeps_its_answer():
    text = describe(row("x" * 100_000), 500)
    assert len(text) < 600 and "Right answer: amber" in text


def small_context(folder, learner, too_long, room):
    """Runs a learner on long rows, with a model that takes prompts of so many characters."""
    rows = [f"row{n} {f'w{n} ' * 3000},label-{n % 2}" for n in range(40)]
    (folder / "long.csv").write_text("\n".join(["input,target", *rows]))
    heard = []

    def model(request):
        if request.prompt.startswith("row"):
            return Reply("unsure")
        if len(request.prompt) > room:
            return too_long
        heard.append(request.prompt)
        return Reply("ADD: Name a label.")

    with ModelServer(model) as server:
        study = tables(server, folder, learner)
        study["task"][0] |= {"name": str(folder / "long.csv"), "games": {"train": 3, "id": 0}}
        plasticity.run(Study(**study), folder / "run")
    return heard


@pytest.mark.parametrize(
    ("learner", "too_long"),
    [
        ("playbook", Reply("?", usage=Usage(input=1100, output=1))),  # it cuts, and says nothing
        ("coached-playbook", Fault("overflow")),
        ("gepa", Fault("overflow")),
    ],
)
def test_evidence_shrinks_to_fit_a_small_context(tmp_path, learner, too_long):
    heard = small_context(tmp_path, learner, too_long, room=8_000)
    assert len(heard) >= 2
    assert all(p.count("Right answer: label-") == 3 and "left out" not in p for p in heard)


def test_a_context_too_small_for_any_evidence_names_the_way_on(tmp_path):
    with pytest.raises(plasticity.StoppedError, match="reflection_model"):
        small_context(tmp_path, "playbook", Fault("overflow"), room=500)


def test_gepa_neither_copies_a_row_nor_plays_notes_past_the_limit():
    model = Scripted("amber " * 20, f"```\n{ROW} is amber\nParcels: amber.\n```")
    round = model.learn(Gepa(max_characters=50, proposals=2), [row(ROW)])
    assert round.inventory == {"notes.md": b"Parcels: amber."}
    assert set(model.tried) == {b"", b"Parcels: amber."}


@pytest.mark.parametrize("learner", ["examples", "playbook", "gepa"])
@pytest.mark.parametrize("harness", ["chat", "builtin"])
def test_what_is_learnt_reaches_the_player_beside_what_it_started_with(tmp_path, learner, harness):
    (start := tmp_path / "start").mkdir()
    (start / "notes.md").write_text("given-note")
    (start / "script 12:30.py").write_text("import not_installed")
    turns = [{"role": "user", "content": "given-example"}, {"role": "assistant", "content": "x"}]
    (start / "examples.jsonl").write_text(json.dumps({"messages": turns}))
    with ModelServer(script) as server:
        agent = {"harness": harness, "inventory": start}
        study = tables(server, tmp_path, learner, agent, rounds=1)
        study["task"][0]["games"] = {"train": 4 if learner == "gepa" else 1, "id": 0}
        plasticity.run(Study(**study), tmp_path / "run")
    assert all(
        mark in server.requests[-1].text for mark in ("given-note", "given-example", "label-")
    )


@pytest.mark.parametrize(
    ("harness", "provider", "model", "file"),
    [
        ("claude-code", "anthropic", "claude-opus-5", "CLAUDE.md"),
        ("codex", "openai", "gpt-5.6-sol", "AGENTS.md"),
    ],
)
def test_a_cli_loads_the_playbook_from_its_own_file(tmp_path, harness, provider, model, file):
    (skill := tmp_path / "start/skills/sums").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: sums\ndescription: about-sums\n---\nskill-body")
    (tmp_path / "start" / file).write_text("given-note")
    with ModelServer(lambda request: Reply("ADD: new-lesson")) as server:
        agent = {"harness": harness, "model": f"{provider}/{model}", "learner": "playbook"}
        agent["inventory"] = tmp_path / "start"
        task = {"games": {"train": 1, "id": 0, "ood": 0}}
        run = doubling.run(
            server, tmp_path / "run", provider=provider, agent=agent, task=task, rounds=1
        )
    assert re.search(
        b"(?s)given-note.*new-lesson", run.lineages()[0].checkpoint(1).inventory()[file]
    )
    told = server.requests[-1].text
    assert [told.count(mark) for mark in ("given-note", "new-lesson", "skill-body")] == [1, 1, 0]


def test_the_indexes_are_kept_for_a_program_that_leaves_none(tmp_path):
    program = "if [ $PLASTICITY_ROLE = act ]; then game submit 1; else echo x > inventory/m.db; fi"
    with ModelServer(script) as server:
        agent = {"harness": "command", "command": ["sh", "-c", program]}
        task = {"games": {"train": 1, "id": 0, "ood": 0}}
        run = doubling.run(server, tmp_path, agent=agent, task=task, rounds=1)
    (artifact,) = tracking.artifacts(run.lineages()[0].checkpoint(1).inventory())
    assert (artifact.id, artifact.paths) == ("AR-0001", ["m.db"])
