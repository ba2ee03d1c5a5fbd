"""A data file as a task."""

import csv
import json
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import cloudpickle
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plasticity
from plasticity import InputError, StoppedError
from plasticity.tasks.pool import ItemPool
from tests.support.doubling import bash, cli, indexes, reflecting, run, scores, submit, writing
from tests.support.server import ModelServer, Reply
from tests.support.tasks import EXAMPLES, answer, curve, deal, load, run_example

SMALL = {"train": 2, "id": 2}


def saved(folder, text, name="rows.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def numbered(folder, count):
    return saved(folder, "input,target\n" + "".join(f"q{n},secret{n}\n" for n in range(count)))


def walk(task, split, count, **where):
    return [deal(task, split, serial, **where).setup["input"] for serial in range(count)]


def idle(request):
    return Reply("No change.") if reflecting(request) else submit("?")


def test_the_guides_example_learns_from_feedback_alone(tmp_path):
    def script(request):
        if reflecting(request):
            keep = "cat feedback/games/*/answer.json > inventory/seen.jsonl\n"
            return Reply("Kept.") if request.turn else bash(keep + writing(indexes(["seen.jsonl"])))
        if not request.turn:
            assert not re.search("amber|birch|cedar|delta|oncall", request.text)
            return bash("cat inventory/seen.jsonl; true")
        words = set(re.findall(r"\w+", request.prompt))
        seen = [json.loads(line) for line in request.results[0].splitlines() if "{" in line]
        assert request.prompt not in [row["input"] for row in seen]
        alike = sorted(seen, key=lambda row: len(words & set(re.findall(r"\w+", row["input"]))))
        return submit(f" {alike[-1]['target'].upper()} " if alike else "billing")

    with ModelServer(script) as server:
        done = run_example(server, EXAMPLES / "tickets.toml", tmp_path, {"train": 10, "id": 10})
    before, after = curve(done)
    assert before == 0 < after


def test_the_short_form_needs_only_a_file(tmp_path):
    numbered(tmp_path, 2)
    arguments = "--model", "reference/static", "--task", "rows.csv", "--budget", 0.5
    ended = cli("run", *arguments, cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    assert "run out" in ended.stdout + ended.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'input,target\n"two\nlines, é",007\n你好,1.5\n'),
        ("a.CSV", '\ufeffInput;Target;\r\n;;\r\n"two\r\nlines, é";007;\r\n\r\n你好;1.5;\r\n'),
        ("a.tsv", 'Export\n\nnote\ttarget\tinput\nx\t007\t"two\nlines, é"\n\t1.5\t你好'),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, text):
    rows = load(saved(tmp_path, text, name)).pool.items
    assert [(r.input, r.target) for r in rows] == [("two\nlines, é", "007"), ("你好", "1.5")]


def test_json_values_become_text(tmp_path):
    text = '\ufeff{"Input": {"a": 1}, "target": true, "id": 7}\r\n\r\n{"input": 5, "target": "007"}'
    task = load(saved(tmp_path, text, "a.jsonl"))
    assert [(r.input, r.target, task.case_of(r).label) for r in task.pool.items] == [
        ('{"a": 1}', "true", "7"),
        ("5", "007", "row 3"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("a.csv", "memo,target\na,b", {}, "set input_column"),
        ("a.csv", "input,target\n", {}, "no rows"),
        ("a.csv", "input,target\na,b\nc,\n", {}, "row 3: target is empty"),
        ("a.csv", "input,target\na,b\nc,d,e\n", {}, "row 3: it has more cells"),
        ("a.csv", b"input,target\n\xe9,b", {}, "UTF-8"),
        ("a.csv", "input,target,split\na,b,tset", {}, "row 2: split: 'tset'"),
        (
            "a.csv",
            "input,target,split,group\na,b,train,g\nc,d,test,g",
            {},
            "row 3: its split is id",
        ),
        ("a.csv", "input,target,split\na,b,train", {}, "no rows are left for the id split"),
        ("a.csv", "input,target,group\na,b,g\nc,d,g", {}, "no rows are left for the id split"),
        ("a.csv", "input,target\na,b", {"group_column": "team"}, "no column 'team'"),
        ("a.csv", "input,target\na,1\nb,few", {"scorer": "numeric"}, "row 3: target: 'few'"),
        ("a.csv", "input,target\na,(", {"scorer": "regex"}, "row 2: target: not a regular"),
        ("a.csv", "input,target\na,b", {"scorer": "numerik"}, "did you mean 'numeric'"),
        ("a.csv", "input,target\na,b", {"path": "b.csv"}, "unknown key 'path'"),
        ("a.jsonl", '{"input": "a", "target": 1}\n{"input"', {}, "row 2: not valid JSON"),
        ("a.jsonl", '{"input": "\\ud800", "target": 1}', {}, "row 1: not valid JSON"),
        ("a.jsonl", '{"input": "a", "code": 1}', {}, "set target_column"),
        ("a.jsonl", '{"input": "a", "target": null}', {}, "row 1: target is empty"),
        ("a.jsonl", '{"input": "a", "target": NaN}', {}, "row 1: target is nan"),
        ("a.jsonl", "[1]", {}, "row 1: not a JSON object"),
        ("a.csv", "input,target\na,1\nb,2\nTotal,3", {"scorer": "numeric"}, "row 4: it is the"),
        ("a.xlsx", "PK", {}, "not a spreadsheet"),
        ("a.parquet", "PAR1", {}, "not a Parquet file"),
        ("a.pdf", "%PDF", {}, "must end in one of .csv"),
        (
            "a.json",
            '{"a": [{"input": 1}], "b": [{"input": 2}]}',
            {},
            "set sheet to one of 'a', 'b'",
        ),
        ("a.json", '[{"input": 1},\n]', {}, "not valid JSON: trailing comma at line 2"),
        ("a.csv", "question,text,label\na,b,c", {}, "could be 'question' or 'text'"),
        ("a.csv", "text,answer,expected\na,b,c", {}, "could be 'answer' or 'expected'"),
        ("a.csv", "text,category,priority\na,b,c", {}, "set target_column"),
        (
            "a.csv",
            "a,label\nx,y",
            {"template": "{a} {label}", "target_column": "label"},
            "would show the target",
        ),
        (
            "a.csv",
            'input,target\na,"1,2"\nb,3',
            {},
            "row 2: the target '1,2' may be a number or a list",
        ),
        (
            "a.csv",
            'input,target\n"No, never,bad\nFine,good\nOnly 19",meh\nCold,bad',
            {},
            "row 2: its quotes",
        ),
        ("a.csv", "input,A,B,C,target\nq,x,y,z,2", {}, 'set choice_target to "from 0" or "from 1"'),
        ("a.csv", "input,A,B,C,target\nq,x,y,z,D", {}, "names none of its choices"),
        ("a.csv", "input,__expected\nq,llm-rubric:kind", {}, "'llm-rubric' cannot be scored"),
        ("a.csv", "input,target\na,b", {"scorer": "judge"}, "judge = "),
        (
            "a.csv",
            "input,target\n" + "".join(f"q{n},It is the one named {n}\n" for n in range(10)),
            {},
            "the targets are sentences",
        ),
    ],
)
def test_bad_files_name_the_row_and_the_cause(tmp_path, name, text, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(saved(tmp_path, text, name), **options).prepare(0, SMALL)


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_a_file_past_a_limit_is_refused_unparsed(tmp_path, name):
    path = saved(tmp_path, b'"\xff\n' * 5_000_001, name)
    with pytest.raises(InputError, match="limit of 5,000,000 lines"):
        load(path).engines()
    os.truncate(path, 1_000_000_001)  # sparse
    with pytest.raises(InputError, match="limit of 1,000,000,000 bytes"):
        load(path).engines()
    start = '{"target": 1, "input": "' if name == "a.jsonl" else 'input,target\n"'
    with pytest.raises(InputError, match=r"row \d: .* limit .*10,?000,?000"):
        load(saved(tmp_path, start + "x" * 10_000_001, name)).engines()


@pytest.mark.parametrize("scorer", ["marks/marking.py:mark", "marks.marking:mark"])
def test_a_mount_may_not_hold_the_scorer(tmp_path, scorer):
    (tmp_path / "marks").mkdir()
    (tmp_path / "marks/marking.py").write_text("def mark(answer, target): return 1\n")
    data = saved(tmp_path, "input,target\na,b\n")
    task = {"name": str(data), "scorer": scorer, "mounts": [tmp_path / "marks"]}
    study = plasticity.Study(agents=[{"model": "reference/static"}], tasks=[task], folder=tmp_path)
    with pytest.raises(InputError, match=r"would show the agent .*marking\.py"):
        plasticity.plan(study)


def test_a_mount_may_not_hold_the_answers(tmp_path):
    with pytest.raises(InputError, match="would show the agent"):
        task = {"name": str(saved(tmp_path, "input,target\na,b\n")), "mounts": [tmp_path]}
        plasticity.plan(plasticity.Study(agents=[{"model": "reference/static"}], tasks=[task]))


@pytest.mark.parametrize(
    ("options", "target", "given", "score", "failure"),
    [
        ({}, "Große  Straße", " GROSSE\nstrasse ", 100, None),
        ({}, "é", "e\u0301", 100, None),
        ({}, "007", "7", 0, "wrong_answer"),
        ({"scorer": "exact"}, "3.10", "3.1", 0, "wrong_answer"),
        ({"scorer": "exact"}, 42.0, "42", 100, None),
        ({}, "2.50", "It costs $2.5.", 100, None),
        ({}, 42.0, "42", 100, None),
        ({}, "cedar", "It is cedar.", 100, None),
        ({"scorer": "exact"}, "cedar", "It is cedar.", 0, "wrong_form"),
        ({}, ["grey", "gray"], "gray", 100, None),
        ({"scorer": "exact"}, ["a", "b"], '["a","b"]', 100, None),
        ({"scorer": "exact"}, ["a", "b"], "a", 0, "wrong_answer"),
        ({}, {"item": "mug", "count": 2}, '{"count":2,"item":"mug"}', 100, None),
        ({}, {"item": "mug", "count": 2}, '{"count":3,"item":"mug"}', 50, "partly_right"),
        ({"scorer": "json"}, ["a", "b"], 'So: ["a","b"]', 100, None),
        ({"scorer": "contains"}, "nuit", "Bonne nuit !", 100, None),
        ({}, "1 + 1 is the sum.\n#### 2", "One and one make 2.", 100, None),
        ({}, "So it is $\\boxed{x + 1}$.", "The answer is x+1.", 100, None),
        ({"scorer": "numeric"}, 4503599627370501, "4503599627370504", 0, "wrong_answer"),
        ({"scorer": "numeric"}, 10**30 + 1, str(10**30), 0, "wrong_answer"),
        ({"scorer": "numeric"}, 0.1 + 0.2, "0.3", 100, None),
        ({"scorer": "numeric"}, "1234,5", "$1,234.50", 100, None),
        ({"scorer": "numeric"}, 10**12, str(10**12 + 1), 0, "wrong_answer"),
        ({"scorer": "numeric"}, "5", "4 or 5", 0, "wrong_form"),
        ({"scorer": "numeric"}, "5", "1e999", 0, "wrong_answer"),
        ({"scorer": "numeric", "tolerance": 0.1}, "1", "1.1", 100, None),
        ({"scorer": "numeric", "tolerance": 0.1}, "1", "1.11", 0, "wrong_answer"),
        ({"scorer": "regex"}, "gr[ae]y", "Grey", 100, None),
        ({"scorer": "regex"}, "gr[ae]y", "red grey blue", 0, "wrong_answer"),
        ({"scorer": "examples/own-task/scorer.py:same_items"}, "a, b", "b", 50, "partly_right"),
    ],
)
def test_scoring(tmp_path, options, target, given, score, failure):
    task = load(saved(tmp_path, json.dumps({"input": "q", "target": target}), "a.jsonl"), **options)
    play, grade = answer(task, deal(task), given)
    assert (play.outcome.score, grade.failures) == (score, [failure] if failure else [])


@pytest.mark.parametrize("scorer", ["exact", "numeric"])
def test_a_decimal_comma_is_answered_with_a_point(tmp_path, scorer):
    task = load(saved(tmp_path, "input;target\nq;1234,5"), scorer=scorer)
    assert answer(task, deal(task), "1234.5")[0].outcome.score == 100


def test_no_row_is_asked_twice_until_they_run_out(tmp_path):
    task = load(numbered(tmp_path, 40))
    train, held = walk(task, "train", 21), walk(task, "id", 20)
    assert len({*train, *held}) == 40 and train[20] == train[0]
    assert deal(task, "train", -1).setup["input"] == train[19]
    other = walk(task, "train", 20, lineage=1)
    assert other != train[:20] and set(other) == set(train) != set(walk(task, "train", 20, seed=1))
    assert task.prepare(0, {"train": 20, "id": 20, "ood": 0}) == []
    assert "20 distinct id rows run out 25%" in task.prepare(0, {"train": 20, "id": 80})[0]


@pytest.mark.parametrize(("rows", "games"), [(2, 1), (40, 4), (420, 10), (5000, 20)])
def test_default_counts_suit_the_file(tmp_path, rows, games):
    assert load(numbered(tmp_path, rows)).limits.games == {"train": games, "id": games, "ood": 0}


@given(st.lists(st.tuples(st.integers(0, 15), st.sampled_from("   abcde"))), st.integers(0, 9))
def test_duplicates_and_groups_stay_together(pairs, seed):
    rows = [SimpleNamespace(key=key, group=group.strip(), split=None) for key, group in pairs]
    splits = ItemPool(Path(), rows, lambda row: 0).splits(seed)
    keys = {split: [row.key for row in members] for split, members in splits.items()}
    assert sorted(keys["train"] + keys["id"]) == sorted({row.key for row in rows})
    groups = [{row.group for row in rows if row.key in keys[split]} for split in ("train", "id")]
    assert groups[0] & groups[1] <= {""}


def test_duplicates_are_not_new_evidence(tmp_path):
    task = load(saved(tmp_path, "input,target,split\nHi you,a,ood\nhi  YOU,b,\nx,c,\ny,d,"))
    assert deal(task, "ood", 0).key == deal(task, "ood", 1).key
    assert "row 2 and row 3 have the same input" in task.prepare(0, {"ood": 2})[0]
    assert deal(task).like_id
    assert not deal(load(saved(tmp_path, "input,target,group\na,1,g\nb,1,g\nc,1,h"))).like_id


def test_a_moved_file_resumes_and_an_edited_one_is_refused(tmp_path):
    (tmp_path / "here").mkdir()
    path = numbered(tmp_path / "here", 20)
    shutil.copy(EXAMPLES / "scorer.py", path.parent)

    def go(server, folder, rounds):
        task = {"name": f"{folder}/rows.csv", "scorer": f"{folder}/scorer.py:same_items"}
        return run(server, tmp_path / "run", rounds=rounds, task=task | {"games": SMALL})

    with ModelServer(idle) as server:
        first = scores(go(server, path.parent, 0))
        moved = path.parent.rename(tmp_path / "there")
        assert scores(go(server, moved, 1))[:1] == first
        with (moved / "rows.csv").open("a") as file:
            csv.writer(file).writerow(["one", "more"])
        with pytest.raises(InputError, match=r"engines\.data"):
            go(server, moved, 2)


def test_a_scorers_exception_stops_the_run_until_it_is_fixed(tmp_path):
    scorer = saved(tmp_path, "def mark(answer, target):\n    return 1 / 0\n", "mark.py")
    task = {"name": str(numbered(tmp_path, 8)), "scorer": f"{scorer}:mark", "games": SMALL}

    def edit(body):
        scorer.write_text(f"def mark(answer, target):\n    {body}\n")

    with ModelServer(idle) as server:
        with pytest.raises(StoppedError, match=r'(?s)mark.py", line 2.*ZeroDivisionError'):
            run(server, tmp_path / "run", task=task)
        edit("return 100")
        with pytest.raises(StoppedError, match="returned 100, not True"):
            run(server, tmp_path / "run", task=task)
        edit("return True")
        assert curve(run(server, tmp_path / "run", task=task)) == [100]


def test_the_pickle_has_no_rows_and_needs_no_file(tmp_path):
    task = load(path := numbered(tmp_path, 1000))
    case, sent = deal(task), cloudpickle.dumps(task)
    path.unlink()
    assert len(sent) < 2000 and b"secret" not in sent
    assert answer(cloudpickle.loads(sent), case, case.setup["target"])[0].outcome.score == 100
