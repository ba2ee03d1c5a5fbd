"""The `sql` task."""

import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from statistics import mean

import pytest

from plasticity.agents.contract import Use
from plasticity.episodes.session import GameSession, Preload
from plasticity.sandbox import Spec
from plasticity.tasks.sql import query
from plasticity.tasks.sql.company import database
from plasticity.tasks.sql.conventions import Conventions
from plasticity.tasks.sql.questions import SqlQuestion
from tests.support.doubling import ROOT, bash, indexes, python, reflecting, writing
from tests.support.server import ModelServer, Reply
from tests.support.tasks import answer, curve, deal, load, run_example

TASK = load("sql")
MONTHS = "January February March April May June July August September October November December"


def analyst(question, notes):
    """A query from the words of a question and of remarks alone, with guesses for the rest."""

    def noted(pattern, guess=None):
        found = re.search(pattern, notes)
        return found[1] if found else guess

    subject = re.search(r"(orders|expenses|purchase lines) where", question)[1]
    units, flag = noted(r"1/(\d+)", 100), noted(r"flag = (\d)", 0)
    money = "quantity * unit_price" if subject == "purchase lines" else "amount"
    figures = {
        "different suppliers": "COUNT(DISTINCT supplier_id)",
        "different purchases": "COUNT(DISTINCT purchase_id)",
        "number": "COUNT(*)",
        "per unit": f"1.0 * SUM({money}) / SUM(quantity) / {units}",
        "total": f"TOTAL({money}) / {units}",
        "average": f"AVG({money}) / {units}",
    }
    figure = next(sql for words, sql in figures.items() if words in question)
    terms = [f"{name} = '{value}'" for name, value in re.findall(r"(\w+) is '(\w+)'", question)]
    tables = f"{subject} t"
    if subject == "purchase lines":
        tables = "purchase_lines, purchases t, parts p, warehouses w, suppliers a"
        terms += [
            "t.id = purchase_id",
            "p.id = part_id",
            "w.id = warehouse_id",
            "a.id = supplier_id",
        ]
    elif "customer" in question:
        tables += " JOIN customers a ON a.id = customer_id"
    if subject != "expenses":
        terms.append(f"t.flag <> {flag}")
    if re.search("customer|supplier", question):
        terms += [f"a.flag <> {flag}", f"kind <> '{noted('kind = .(.)', '')}'"]
    if found := re.search(r"status is (\w+)", question):
        codes = noted(rf"codes (\d+ and \d+) both mean {found[1]}", "10")
        terms.append(f"status IN ({codes.replace(' and', ',')})")
    if found := re.search(r"(\w+) region", question):
        terms.append(f"zone = {noted(found[0] + ' is zone (.)', 1)}")
    if found := re.search(r"(?:quarter (\d) of )?fiscal year (\d+)", question):
        month = MONTHS.split().index(noted(r"starts on 1 (\w+)", "January"))
        shifted = f"date(day, 'start of month', '-{month} months')"
        terms.append(f"strftime('%Y', {shifted}) + {int('it ends' in notes)} = {found[2]}")
        if found[1]:
            terms.append(f"(strftime('%m', {shifted}) + 2) / 3 = {found[1]}")
    by = re.search(r"(\w+) that has any", question)
    rest = f"ROUND({figure}, 2) FROM {tables} WHERE {' AND '.join(terms)}"
    return f"SELECT {by[1]}, {rest} GROUP BY 1 ORDER BY 2" if by else f"SELECT {rest}"


def attempt(case, notes):
    return answer(TASK, case, analyst(TASK.start(case).prompt(), notes))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_conventions_are_learned_from_feedback_and_carry_over(seed):
    notes = ""
    for serial in range(150):
        case = deal(TASK, "train", serial, seed)
        # Known answers skip the sandbox, which keeps this quick.
        rows = query.run(database(seed), analyst(case.key, notes))
        if sorted(r[-1] or 0 for r in rows) != pytest.approx(
            sorted(r[-1] for r in case.setup["rows"]), abs=0.006
        ):
            notes += attempt(case, notes)[1].note
    held = [deal(TASK, split, n, seed) for split in ("id", "ood") for n in range(8)]
    assert mean(attempt(case, notes)[0].outcome.score for case in held) > 90
    assert mean(attempt(case, "")[0].outcome.score for case in held) < 40


def test_the_example_races_prompts_on_the_same_questions(tmp_path):
    reflections = set()

    def script(request):
        if reflecting(request):
            reflections.add(request.system)
            keep = "cat feedback/games/*/answer.json > inventory/notes.md\n"
            return Reply("Kept.") if request.turn else bash(keep + writing(indexes(["notes.md"])))
        assert "flag = " not in request.system + request.prompt
        sql = analyst(request.prompt, "")
        read = f"import sqlite3; sqlite3.connect('scratch/company.db').execute({sql!r})"
        return python(f"{read}; game.submit_action({sql!r})")

    with ModelServer(script) as server:
        games = {"train": 1, "id": 1, "ood": 0}
        done = run_example(server, ROOT / "examples/prompts/race.toml", tmp_path, games)
    asked = {
        tuple((e.key, e.forfeit) for point in lineage.checkpoints() for e in point.episodes())
        for lineage in done.lineages()
    }
    assert len(reflections) == 4 and len(asked) == 1 and len(curve(done)) == 2
    assert not any(forfeit for _, forfeit in asked.pop())
    assert b"right_rows" in done.lineages()[0].checkpoint(1).inventory()["notes.md"]


def test_ood_joins_tables_that_training_never_touches():
    def tables(split):
        asks = (SqlQuestion(**deal(TASK, split, n).setup["ask"]) for n in range(30))
        return [set(re.findall(r"(?:FROM|JOIN) (\w+)", a.query(Conventions()))) for a in asks]

    assert not set().union(*tables("train")) & set().union(*tables("ood"))
    assert {len(joined) for joined in tables("ood")} == {5}


def test_a_review_names_the_convention_that_was_missed():
    cases = (deal(TASK, "id", n) for n in range(200))
    case = next(
        c for c in cases if len(SqlQuestion(**c.setup["ask"]).needs()) == 5 and c.setup["ask"]["by"]
    )
    ask = SqlQuestion(**case.setup["ask"])
    for name in ask.needs():
        sql = ask.query(replace(Conventions.of(0), **{name: getattr(Conventions(), name)}))
        play, grade = answer(TASK, case, sql)
        assert grade.failures == ([name] if play.outcome.score == 0 else [])
    assert answer(TASK, case, "SELECT 1, 2, 3")[1].failures == ["wrong_shape"]
    assert answer(TASK, case, "SELECT x'ff', 1e999")[1].failures == ["wrong_result"]


def test_wrong_status_codes_are_named_whatever_else_gives_the_same_count():
    known = Conventions.of(0)
    cases = (deal(TASK, "id", n) for n in range(400))
    counts = [c for c in cases if "number of" in c.key and c.setup["ask"]["state"]][:8]
    for n, case in enumerate(counts, 1):
        codes = known.status_codes[n % 5 + 1 :] + known.status_codes[: n % 5 + 1]
        sql = SqlQuestion(**case.setup["ask"]).query(replace(known, status_codes=codes))
        play, grade = answer(TASK, case, sql)
        assert grade.failures == (["status_codes"] if play.outcome.score == 0 else [])
    in_words = re.sub(r"t.status IN \(.*?\)", "t.status = 'open'", sql)
    assert answer(TASK, case, in_words)[1].failures == ["status_codes"]


def test_a_copy_of_the_database_reaches_reflection_as_the_task_says():
    with closing(GameSession(TASK, deal(TASK), Spec(), Preload())) as session:
        session.use(Use("bash", "cp scratch/company.db scratch/mine.db", 60, 0))
        assert list(session.finish().attachments) == ["scratch/mine.db"]
    assert "no copy, unless a player leaves another in `scratch/`" in TASK.instructions()


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("DELETE FROM orders", "not authorized"),
        ("ATTACH ':memory:' AS other", "not authorized"),
        ("PRAGMA table_info(orders)", "not authorized"),
        ("SELECT 1; SELECT 2", "one statement"),
        ("SELECT zeroblob(100000)", "too big"),
        ("SELECT * FROM orders", "more than 100 rows"),
        ("SELECT 1\0", "null character"),
        ("Traceback", "syntax error"),
    ],
)
def test_a_query_may_only_read_and_within_limits(sql, reason):
    play, grade = answer(TASK, deal(TASK), sql)
    assert (play.outcome.score, grade.failures) == (0, ["query_failed"])
    assert reason in play.outcome.summary


def test_a_long_query_is_stopped(monkeypatch):
    monkeypatch.setattr(query, "MAX_STEPS", 100_000)
    with pytest.raises(sqlite3.OperationalError, match="interrupted"):
        query.run(database(0), "SELECT SUM(a.amount + b.amount) FROM orders a, expenses b")
