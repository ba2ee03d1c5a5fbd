"""Data sets in the formats, shapes and layouts in which they are published."""

import json
import os
import random
from collections import Counter

import huggingface_hub.constants
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plasticity
from plasticity import Deal, InputError, TaskSpec
from plasticity.tasks.check import check_task
from plasticity.tasks.data.duplicates import families
from tests.support.doubling import cli
from tests.support.tasks import answer, deal, load

ROWS = [{"question": "Two\nlines, é", "answer": "007"}, {"question": "你好", "answer": "12"}]
CLEAN = [tuple(row.values()) for row in ROWS]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    else:
        text = json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows))
        path.write_text(text, encoding="utf-8")
    return path


def pairs(task):
    return [(row.input, row.target) for row in task.pool.items]


def inputs(task, split, seed=0):
    return {row.input for row in task.pool.splits(seed)[split]}


def sums(*numbers):
    return [{"question": f"{n} plus {n}?", "answer": 2 * n} for n in numbers]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", ROWS),
        ("a.json", {"canary": "x", "tags": [{"name": "y"}], "examples": ROWS}),
        ("a.parquet", ROWS),
    ],
)
def test_formats(tmp_path, name, content):
    assert pairs(load(write(tmp_path / name, content))) == CLEAN


def test_a_json_array_that_is_named_as_lines(tmp_path):
    (path := tmp_path / "a.jsonl").write_text(json.dumps(ROWS, indent=1))
    assert pairs(load(path)) == CLEAN


def test_a_spreadsheet_with_a_title_and_a_sheet_of_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("Rows")
    for row in [
        ["Export"],
        [],
        [None, "Question", "Answer"],
        [None, *CLEAN[0]],
        [],
        [None, "你好", 12],
    ]:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert pairs(load(path)) == CLEAN and load(path).pool.items[1].place == "row 6"
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(InputError, match="set sheet to one of 'Rows', 'Rows Copy'"):
        pairs(load(path))
    assert pairs(load(path, sheet="Rows")) == CLEAN


def test_a_quote_in_a_tsv_is_text(tmp_path):
    rows = [('"Not again, he said', "bad"), ("Fine", "good"), ('A 9"', "meh"), ('"So" so', "meh")]
    (path := tmp_path / "a.tsv").write_text("\n".join(map("\t".join, [("text", "label"), *rows])))
    assert pairs(load(path)) == rows


def test_a_very_wide_file_is_read(tmp_path):
    header = [f"feature_{n}" for n in range(20_000)]
    lines = [[*header, "input", "target"], [*["0"] * 20_000, "q", "a"]]
    (path := tmp_path / "a.csv").write_text("\n".join(map(",".join, lines)))
    assert pairs(load(path)) == [("q", "a")]


SKY = "Sky?\n\nA. red\nB. blue"
USER = {"role": "user", "content": "Sky?"}


@pytest.mark.parametrize(
    ("row", "options", "prompt"),
    [
        ({"input": "Sky?", "choices": ["red", "blue"], "target": "B"}, {}, SKY),
        ({"question": "Sky?", "options": '["red", "blue"]', "answer": "blue"}, {}, SKY),
        ({"question": "Sky?", "choice0": "red", "choice1": "blue", "answer": 1}, {}, SKY),
        ({"question": "Sky?", "choices": ["red", "blue"], "answer": 2}, {}, SKY),
        (
            {
                "question": "Sky?",
                "choices": {"text": ["red", "blue"], "label": ["1", "2"]},
                "answerKey": "2",
            },
            {},
            SKY,
        ),
        ({"input": "Sky?", "target_scores": {"red": 0, "blue": 1}}, {}, SKY),
        ({"input": "Sky?\n(A) red\n(B) blue", "target": "(B)"}, {}, "Sky?\n(A) red\n(B) blue"),
        (
            {
                "input": [{"role": "system", "content": "Be brief."}, USER],
                "ideal": ["azure", "blue"],
            },
            {},
            "Be brief.\n\nSky?",
        ),
        ({"messages": [USER, {"role": "assistant", "content": "blue"}]}, {}, "Sky?"),
        (
            {"instruction": "Name its colour.", "input": "sky", "output": "blue"},
            {},
            "Name its colour.\n\nsky",
        ),
        (
            {
                "context": "By day.",
                "question": "Sky?",
                "answers": {"text": ["blue"], "answer_start": [0]},
            },
            {},
            "By day.\n\nSky?",
        ),
        (
            {"Question": "Sky?", "Best Answer": "azure", "Correct Answers": "azure; blue"},
            {},
            "Sky?",
        ),
        (
            {"The Thing": "sky", "at": {"time": "noon"}, "__expected": "icontains:blue"},
            {"template": '{the thing} at {{at.time}} {"a": 1}'},
            'sky at noon {"a": 1}',
        ),
    ],
)
def test_usual_shapes(tmp_path, row, options, prompt):
    task = load(write(tmp_path / "a.jsonl", [row]), **options)
    right, wrong = (answer(task, deal(task), f"The answer is {c}.")[0] for c in ("blue", "red"))
    assert (right.prompt, right.outcome.score, wrong.outcome.score) == (prompt, 100, 0)
    assert answer(task, deal(task), task.right_answer(deal(task)))[0].outcome.score == 100


def test_mmlu_with_no_header(tmp_path):
    (path := tmp_path / "a.csv").write_text("One?,0,1,2,3,B\nThree?,0,1,2,3,D\n")
    assert pairs(load(path))[0] == ("One?\n\nA. 0\nB. 1\nC. 2\nD. 3", "B")


def test_a_learner_sees_the_working(tmp_path):
    solution = "1,000 + 80 is the sum.\n#### 1,080"
    task = load(write(tmp_path / "a.jsonl", [{"question": "Sum?", "answer": solution}]))
    play, _ = answer(task, deal(task), "1080")
    seen = json.loads(task.feedback(play, None, {})["answer.json"])
    assert (seen["target"], seen["working"], seen["score"]) == ("1,080", solution, 100)
    assert task.right_answer(deal(task)) == solution and "1,080" not in play.prompt


def test_a_function_gets_the_row_and_may_give_a_reason(tmp_path):
    code = "def mark(answer, target, row):\n    return 0.5, f\"think of {row['Hint']}\"\n"
    (tmp_path / "mark.py").write_text(code)
    path = write(tmp_path / "a.jsonl", [{"input": "q", "target": "a", "Hint": [1]}])
    task = load(path, scorer=f"{tmp_path}/mark.py:mark")
    play, grade = answer(task, deal(task), "b")
    assert (play.outcome.score, grade.note) == (50, "expected: a; think of [1]")
    assert b"think of [1]" in task.feedback(play, None, {})["answer.json"]


def test_a_published_test_split_is_respected(tmp_path):
    repeated = {"question": "9 PLUS 9", "answer": 18}
    write(tmp_path / "train.jsonl", [*sums(1, 2), repeated])
    write(tmp_path / "validation.json", sums(3))
    write(tmp_path / "test.parquet", sums(8, 9))
    write(tmp_path / "test_reworded.jsonl", sums(7))
    write(tmp_path / "categories.json", ["a"])
    task = load(tmp_path)
    assert inputs(task, "id") == {"8 plus 8?", "9 plus 9?"} and len(inputs(task, "train")) == 3
    assert "Files left out: categories.json, test_reworded.jsonl" in task.preview(0)
    assert "left out for resembling a held-out row: 1" in task.preview(0)
    task = load(tmp_path / "train.jsonl", test_file=tmp_path / "test_reworded.jsonl")
    assert inputs(task, "id") == {"7 plus 7?"}


def test_a_mount_may_not_hold_the_test_file(tmp_path):
    files = write(tmp_path / "a.jsonl", sums(1)), write(tmp_path / "in/b.jsonl", sums(2))
    task = {"name": str(files[0]), "test_file": str(files[1]), "mounts": [tmp_path / "in"]}
    with pytest.raises(InputError, match="would show the agent"):
        plasticity.plan(plasticity.Study(agents=[{"model": "reference/static"}], tasks=[task]))


def test_a_subset_of_a_folder(tmp_path):
    for n, subject in enumerate(["biology", "college_biology"]):
        write(tmp_path / f"dev/{subject}_dev.jsonl", sums(n))
        write(tmp_path / f"test/{subject}_test.jsonl", sums(10 + n))
    assert len(inputs(load(tmp_path), "id")) == 2
    assert pairs(load(tmp_path, subset="biology")) == [("0 plus 0?", "0"), ("10 plus 10?", "20")]


CARD = """---
configs:
- config_name: moods
  data_files:
  - {split: train, path: moods/train-*}
  - {split: validation, path: moods/validation-*}
  - {split: test, path: moods/test-*}
- config_name: other
  data_files: other/*
---
"""


def test_a_hugging_face_data_set_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    home = tmp_path / "datasets--maker--reviews"
    (folder := home / "snapshots" / ("a" * 40) / "moods").mkdir(parents=True)
    (home / "refs").mkdir()
    (home / "refs/main").write_text("a" * 40)
    (folder.parent / "README.md").write_text(CARD)
    features = {"label": {"_type": "ClassLabel", "names": ["sad", "glad"]}}
    notes = {"huggingface": json.dumps({"info": {"features": features}})}
    for split, text, label in [("train", "Oh", 0), ("validation", "Yay", 1), ("test", "Hm", -1)]:
        table = pyarrow.table({"text": [text], "label": [label]}, metadata=notes)
        pyarrow.parquet.write_table(table, folder / f"{split}-00000-of-00001.parquet")
    task = load("hf:maker/reviews", subset="moods")
    assert pairs(task) == [("Oh", "sad"), ("Yay", "glad")] and inputs(task, "id") == {"Yay"}
    assert pairs(load(folder.parent, subset="moods")) == pairs(task)
    with pytest.raises(InputError, match="set subset to one of moods, other"):
        pairs(load("hf:maker/reviews"))
    with pytest.raises(InputError, match="hf:maker/absent: "):
        pairs(load("hf:maker/absent"))


def tickets(count, labels=5):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=rng.randint(2, 8))) for _ in range(500)]
    return [
        {"text": " ".join(rng.choices(words, k=12)), "label": f"queue {chr(97 + n % labels)}"}
        for n in range(count)
    ]


def test_splits_share_each_label_evenly(tmp_path):
    task = load(write(tmp_path / "a.jsonl", tickets(120, labels=20)))
    for seed in range(3):
        assert set(Counter(row.target for row in task.pool.splits(seed)["id"]).values()) == {3}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: f"{text.upper()}!",
        lambda text: f"Fwd: {text}",
        lambda text: f"Hi, {text}. Thanks",
        lambda text: text[:30] + text[31:],
        lambda text: f"{text} #4471",
    ],
)
def test_near_duplicates_stay_on_one_side(tmp_path, change):
    rows = tickets(200)
    twins = [row | {"text": change(row["text"])} for row in rows]
    task = load(write(tmp_path / "a.jsonl", rows + twins))
    held = inputs(task, "id")
    assert len(held) == 200
    assert all((a["text"] in held) == (b["text"] in held) for a, b in zip(rows, twins, strict=True))


def test_rows_of_one_template_are_not_duplicates(tmp_path):
    rows = [
        {"text": f"Ticket {n}: please look at the {topic} today", "label": topic}
        for topic in ("refund", "login", "export")
        for n in range(8)
    ]
    task = load(write(tmp_path / "a.jsonl", rows))
    assert len({row.key for row in task.pool.items}) == 24


def test_a_shared_instruction_makes_no_duplicates(tmp_path):
    preamble = "Read the question with care, and then give the number alone. " * 5
    rows = [
        {"text": f"{preamble}{row['text'][:25]}", "label": n // 2}
        for n, row in enumerate(tickets(20))
    ]
    assert len({row.key for row in load(write(tmp_path / "a.jsonl", rows)).pool.items}) == 20


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.text("ab1 .", min_size=1, max_size=12), st.sampled_from("xy"))))
def test_equal_inputs_are_always_of_one_family(rows):
    found = families([text for text, _ in rows], [target for _, target in rows])
    assert all(first <= n and found[first] == first for n, first in enumerate(found))
    assert len({(text, first) for (text, _), first in zip(rows, found, strict=True)}) == len(
        dict(rows)
    )


def test_a_group_that_is_the_answer_is_asked_about(tmp_path):
    path = write(tmp_path / "a.jsonl", [row | {"Group": row["label"][-1]} for row in tickets(50)])
    with pytest.raises(InputError, match='set group_column = ""'):
        pairs(load(path))
    assert len({row.target for row in load(path, group_column="").pool.splits(0)["id"]}) == 5
    assert (
        "100% of held-out rows have a label" in load(path, group_column="Group").prepare(0, {})[0]
    )


def test_no_seed_or_split_touches_the_rows_set_aside(tmp_path):
    task = load(write(tmp_path / "a.jsonl", tickets(100)), final=0.2)
    deals = [Deal(7, 0, 0, "id", n, n, final=True) for n in range(task.final_cases())]
    kept = {case.setup["input"]: case.setup["target"] for case in map(task.deal, deals)}
    assert list(Counter(kept.values()).values()) == [4] * 5
    for seed in range(3):
        dealt = inputs(task, "train", seed) | inputs(task, "id", seed)
        assert len(dealt) == 80 and not dealt & kept.keys()


def test_check_shows_what_was_understood(tmp_path):
    rows = [row | {"agent": "Ann"} for row in tickets(40, labels=4)]
    spec, shown = TaskSpec(name=str(write(tmp_path / "a.jsonl", rows)), description="Route it."), []
    assert not any(check.problem for check in check_task(spec, tmp_path, show=shown.append))
    first = load(spec.name).pool.splits(0)["train"][0]
    for fact in ["Route it.", first.input, first.target, "label, of 4 labels", "20 train, 20 id"]:
        assert fact in shown[0]
    assert "left out: agent" in shown[0] and "scores 25.0" in shown[0]


def test_labels_are_counted_and_a_slip_is_named(tmp_path):
    labels = ["amber"] * 10 + ["birch"] * 9 + ["tier 1"] * 6 + ["ambre", "tier 2", "cedar"]
    rows = [{"text": n, "label": label} for n, label in enumerate(labels)]
    task = load(write(tmp_path / "a.jsonl", rows))
    assert "Labels: 'amber' 10, 'birch' 9, 'tier 1' 6, 'ambre' 1," in task.preview(0)
    (slip,) = [warning for warning in task.prepare(0, {}) if "slip" in warning]
    assert "'ambre' (row 26) may be a slip for 'amber'" in slip


def inline(question, choices, target):
    listed = "".join(f"\n({letter}) {text}" for letter, text in zip("ABC", choices, strict=True))
    return {"input": question + listed, "target": target}


def in_a_column(question, choices, target):
    return {"input": question, "choices": choices, "target": target}


@pytest.mark.parametrize("options", [{}, {"scorer": "choice"}])
@pytest.mark.parametrize(
    ("shape", "usual", "bad"),
    [
        (inline, "(B)", "Monsters, Inc"),
        (inline, "(B)", "(E)"),
        (in_a_column, "B", "E"),
        (in_a_column, "B", "C"),  # which is empty
        (in_a_column, "Inc", "Monsters, Inc"),
        (in_a_column, 0, -1),
    ],
)
def test_a_row_that_cannot_be_answered_is_left_out(tmp_path, shape, usual, bad, options):
    rows = [shape(f"Film {n}?", ["Monsters", "Inc", ""], usual if n else bad) for n in range(21)]
    task = load(write(tmp_path / "a.jsonl", rows), **options)
    assert len(task.pool.items) == 20 and not any("Film 0" in text for text, _ in pairs(task))
    assert f"row 1 ({str(bad)!r})" in task.prepare(0, {})[0]
    assert "cannot be answered: 1" in task.preview(0) and "resembling" not in task.preview(0)


def test_a_target_that_is_the_text_of_a_listed_choice_is_kept(tmp_path):
    rows = [inline(f"Film {n}?", ["Up", "Big", "Jaws"], "(A)" if n else "Big") for n in range(20)]
    assert pairs(load(write(tmp_path / "a.jsonl", rows)))[0][1] == "B"


@pytest.mark.parametrize("shape", [inline, in_a_column])
def test_a_question_with_its_choices_shuffled_stays_on_one_side(tmp_path, shape):
    orders = {"A": ["Up", "Big", "Jaws"], "C": ["Jaws", "Big", "Up"]}
    rows = [shape(f"Film {n}?", order, right) for n in range(20) for right, order in orders.items()]
    task = load(write(tmp_path / "a.jsonl", rows))
    train, held_out = ({text.split("?")[0] for text in inputs(task, s)} for s in ("train", "id"))
    assert len(train) == len(held_out) == 10 and not train & held_out


def test_a_list_of_numbers_is_not_taken_for_several_answers(tmp_path):
    path = write(tmp_path / "a.jsonl", [{"input": "Sort 2, 1", "target": [1, 2]}])
    with pytest.raises(InputError, match='set scorer = "json"'):
        pairs(load(path))
    assert pairs(load(path, scorer="json")) == [("Sort 2, 1", "[1, 2]")]


@pytest.mark.parametrize(
    ("question", "target", "right", "wrong"),
    [
        ("How many?", 5, "It is 5 m^2.", ["5 million", "2^5", "5^2", "\\sqrt{5}", "negative 5"]),
        ("How many?", 2_500_000, "About 2.5 million.", ["2.5"]),
        ("How many?", 5, "It is 5km.", ["5k", "$5M", "5 000"]),
        ("How many?", 2_500_000, "It is 2 500 000.", ["2 500", "$2.5k"]),
        ("How much?", 2_500_000, "About $2.5M.", ["2.5m"]),
        ("How many millions?", 5, "5 million", ["6 million"]),
        ("What angle?", -90, "negative 90^\\circ", ["90^\\circ"]),
        ("Which?", "\\frac{1}{2}", "$\\dfrac{1}{2}$", ["\\frac{2}{1}", "-\\frac{1}{2}"]),
        ("Which?", "\\left(1, \\frac{1}{2}\\right)", "\\boxed{(1, 1/2)}", ["(1, 2)"]),
    ],
)
def test_numbers_as_models_write_them(tmp_path, question, target, right, wrong):
    task = load(write(tmp_path / "a.jsonl", [{"question": question, "answer": target}]))
    scores = [task.mark(deal(task).setup, reply).score for reply in [right, *wrong]]
    assert scores == [100] + [0] * len(wrong)


def test_of_a_choice_that_is_an_object_only_the_text_is_shown(tmp_path):
    choices = [{"label": "1", "text": "x", "correct": False}, {"label": "2", "text": "y"}]
    path = write(tmp_path / "a.jsonl", [{"question": "q", "choices": choices, "answer": "2"}])
    assert pairs(load(path)) == [("q\n\nA. x\nB. y", "B")]


def test_a_query_comes_with_its_context(tmp_path):
    path = write(tmp_path / "a.jsonl", [{"query": "Who?", "context": "Ann ran.", "answer": "Ann"}])
    assert pairs(load(path)) == [("Ann ran.\n\nWho?", "Ann")]


def test_a_file_that_needs_an_option_gets_only_the_advice(tmp_path):
    path = write(tmp_path / "a.jsonl", [{"question": "Who?", "gist": "Ann", "note": "x"}])
    with pytest.raises(InputError, match="set target_column"):
        check_task(TaskSpec(name=str(path)), tmp_path)


def test_a_label_typed_in_several_ways_is_one_label(tmp_path):
    labels = ["billing", "billing", "Billing.", "\uff42illing", "café", "cafe\u0301"]
    task = load(
        write(tmp_path / "a.jsonl", [{"text": n, "label": x} for n, x in enumerate(labels)])
    )
    assert Counter(target for _, target in pairs(task)) == {"billing": 4, "café": 2}


@pytest.mark.parametrize("cell", ["n/a", "#DIV/0!", "(12.5)", "NaN"])
def test_a_damaged_number_is_named(tmp_path, cell):
    path = write(tmp_path / "a.jsonl", [*sums(1, 2, 3), {"question": "?", "answer": cell}])
    with pytest.raises(InputError, match=r"row 4: the target .* is not a plain number"):
        pairs(load(path))


def test_what_the_locale_cannot_spell_is_still_printed(tmp_path):
    path = write(
        tmp_path / "a.jsonl", [{"text": "Zoë", "label": "ë"}, {"text": "你", "label": "好"}]
    )
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    ended = cli("check", path, "--set", "description=Sort it.", env=os.environ | ascii_only)
    assert ended.returncode == 0 and "Sort it." in ended.stdout, ended.stderr


def test_a_question_with_its_stem_and_choices_within(tmp_path):
    choices = [{"label": "A", "text": "red"}, {"label": "B", "text": "blue"}]
    row = {"id": "x", "question": {"stem": "Sky?", "choices": choices}, "answerKey": "B"}
    path = write(tmp_path / "a.jsonl", [row])
    assert pairs(load(path)) == pairs(load(path, input_column="Question")) == [(SKY, "B")]


TAGS = [["billing", "urgent"], ["billing", "food and drink"], ["urgent"], ["billing"]]


def listing(folder, cells, column="target"):
    rows = [{"text": f"Ann met Bo {n} times", column: cell} for n, cell in enumerate(cells)]
    return write(folder / "a.jsonl", rows)


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        (TAGS, "target"),
        (TAGS[:2], "answer"),
        (TAGS[:1], "label"),
        ([["x", "y"], []], "target"),
        ([["Ann", "Bo"]], "target"),
        (["2,3,14", "2", "3", "14"], "labels"),
        (["billing; urgent", "billing", "urgent"], "target"),
        (["['billing', 'urgent']", "['billing']", "['urgent']"], "target"),
    ],
)
def test_lists_that_may_be_wanted_whole_are_asked_about(tmp_path, cells, column):
    with pytest.raises(InputError, match=r'row 1: .* set scorer = "list"'):
        pairs(load(listing(tmp_path, cells, column)))
    assert len(pairs(load(tmp_path / "a.jsonl", scorer="list"))) == len(cells)


def test_lists_of_spellings_accept_any(tmp_path):
    task = load(listing(tmp_path, [["grey", "gray"], ["grey"], ["USA", "United States"]]))
    assert task.mark(task.case_of(task.pool.items[2]).setup, "United States").score == 100


@pytest.mark.parametrize(
    ("row", "reply", "score"),
    [
        (0, "Urgent, billing.", 100),
        (0, '```json\n["urgent", "billing"]\n```', 100),
        (0, "It is not about login.\n\n**Answer:** billing and urgent", 100),
        (0, "The labels are:\n\n- **billing**\n- urgent\n\nBoth fit well.", 100),
        (0, "urgent, billing\n\nIt speaks of a bill, and of haste.", 100),
        (0, "billing", 50),
        (0, "billing, urgent, login, other", 50),
        (0, "billing or urgent", 0),
        (0, "none", 0),
        (1, "Food and drink and billing", 100),
        (4, "None.", 100),
        (4, "billing", 0),
    ],
)
@pytest.mark.parametrize("write_cell", [list, repr])
def test_every_label_of_a_row_is_wanted(tmp_path, write_cell, row, reply, score):
    task = load(listing(tmp_path, map(write_cell, [*TAGS, []]), "labels"))
    assert task.mark(task.case_of(task.pool.items[row]).setup, reply).score == score
    assert task.self_test() == []


def test_several_right_choices_may_all_be_wanted(tmp_path):
    row = {"question": "Warm?", "choices": ["red", "blue", "orange"], "answer": ["A", "C"]}
    with pytest.raises(InputError, match=r'set scorer = "list" .* or "choice"'):
        pairs(load(path := write(tmp_path / "a.jsonl", [row])))
    task = load(path, scorer="list")
    replies = ["C, A", "red and orange", "(A), C. orange", "A", "B"]
    assert [task.mark(deal(task).setup, r).score for r in replies] == [100, 100, 100, 50, 0]
