"""`sql-hard`, `desk` and `extract`."""

import json
import re
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity import Deal, TaskSpec
from plasticity.store.records import Move, Outcome, Play
from plasticity.tasks.check import check_task
from plasticity.tasks.contract import IllegalActionError
from tests.support.doubling import ROOT
from tests.support.generated import NAMES, act, ideal_curves, play_knowing
from tests.support.tasks import answer, deal, load

TASKS = {name: load(name) for name in NAMES}
each_task = pytest.mark.parametrize("task", TASKS.values(), ids=NAMES)


def right_action(task, case):
    return task.solve(case.setup, task.book(0))


def case_where(task, wanted):
    return next(case for case in (deal(task, "id", n) for n in range(999)) if wanted(case.setup))


def failures(task, case, *actions):
    return act(task, case, *actions)[1].grades[0].failures


@pytest.mark.parametrize("name", NAMES)
def test_the_contract_is_kept(name):
    assert [check.problem for check in check_task(TaskSpec(name=name), ROOT) if check.problem] == []


@each_task
@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2), serial=st.integers(0, 9999), data=st.data())
def test_a_failure_names_exactly_the_rules_that_the_player_lacked(task, seed, serial, data):
    case = deal(task, "id", serial, seed)
    lacked = data.draw(st.sets(st.sampled_from(task.needs(case.setup))))
    play, review = play_knowing(task, case, set(task.needs(case.setup)) - lacked)
    (grade,) = review.grades
    assert review.needs == task.needs(case.setup)
    assert set(grade.failures) == {fact.id for fact in grade.lacked} == lacked
    assert play.outcome.score == (0 if lacked else 100)
    assert len(review.reveals) == bool(lacked) and set(review.reveals) <= lacked


@each_task
def test_no_rules_score_nothing_and_all_rules_everything(task):
    cases = [deal(task, split, n) for split in ("id", "ood") for n in range(3)]
    assert {play_knowing(task, case, set())[0].outcome.score for case in cases} == {0}
    assert {act(task, case, right_action(task, case))[0].outcome.score for case in cases} == {100}


@each_task
def test_the_ideal_learner_takes_many_rounds_and_finds_ood_harder(task):
    curves = ideal_curves(task, seed=0, rounds=20)
    assert max(curves["id"][:8]) < 0.9 * curves["id"][-1] and curves["id"][-1] > 85
    assert mean(curves["ood"][3:12]) < mean(curves["id"][3:12]) - 5


@each_task
def test_every_rule_is_needed_some_time(task):
    needed = {rule for n in range(700) for rule in task.needs(deal(task, "ood", n).setup)}
    assert needed == {rule.id for rule in task.rules}


@each_task
def test_feedback_states_one_rule_and_nothing_else_that_is_hidden(task):
    play, review = play_knowing(task, deal(task), set())
    (remark,) = [rule.remark(task.book(0)) for rule in task.rules if rule.id in review.reveals]
    (record,) = map(json.loads, task.feedback(play, review, {}).values())
    assert record == {
        "given": play.prompt,
        "actions": [play.moves[0].action],
        "remark": f"Wrong. One rule that it broke: {remark}",
    }
    assert play.outcome == Outcome(score=0, summary="wrong")
    assert task.right_answer(play.case) is None


@each_task
def test_a_final_case_is_no_other(task):
    keys = {task.deal(Deal(0, 0, 0, "id", n, n, final)).key for n in range(9) for final in (0, 1)}
    assert len(keys) == 18


def test_a_record_is_read_as_models_write_it():
    task = TASKS["extract"]
    record = json.loads(right_action(task, case := deal(task)))
    loose = record | {"total": f"${record['total']:,}", "vendor": record["vendor"].upper()}
    assert failures(task, case, f"Here:\n```json\n{json.dumps(loose | {'x': None})}\n```") == []
    assert failures(task, case, json.dumps(record | {"vendor": "Acme"})) == ["misread"]
    assert failures(task, case, json.dumps(record | {"note": "hi"})) == ["uncalled_for"]
    for reply in ("", "[1]", "{no}", "}{", '{"a": ' + "[" * 9999 + "}"):
        assert failures(task, case, reply) == ["not_json"]


def test_the_desks_records_are_found_through_merges_and_pages():
    task = TASKS["desk"]
    case = case_where(task, lambda s: len(s["orders"]) > 3 and s["email"] != s["customer"]["email"])
    game = task.start(case)
    email = game.submit(f"find {case.setup['email']}").removeprefix("Merged into ")
    assert game.submit(f"find {email}") == "Page 1 of 2."
    assert "Orders on other pages" in game.view()
    game.submit(f"FIND {email} 2")
    assert game.state()["orders"] == case.setup["orders"]
    for action in (
        "",
        "dance",
        "refund O1 5",
        "close",
        "close A; tag B",
        "close A; find",
        "find a 0",
    ):
        with pytest.raises(IllegalActionError):
            game.submit(action)
    assert not game.state()["done"]


def test_the_desk_is_judged_by_its_final_state():
    task = TASKS["desk"]
    case = case_where(task, lambda s: s["requests"][0]["issue"] == "damage" and not s["mention"])
    right, order = right_action(task, case), case.setup["requests"][0]["order"]["id"]
    other = next(each["id"] for each in case.setup["orders"] if each["id"] != order)
    assert failures(task, case, f"replace {order} OOPS", *right.split(";")) == []
    assert failures(task, case, right.replace(order, other)) == ["wrong_order"]
    assert failures(task, case, f"tag VIP\n{right}") == ["uncalled_for"]
    left_open = Outcome(score=0, summary="forfeit")
    review = task.review(Play(case=case, outcome=left_open, moves=[Move(action="tag A")]), {})
    assert review.needs and not (review.grades or review.reveals)


def test_a_query_is_judged_by_what_it_does_however_it_is_written():
    task = TASKS["sql-hard"]
    case = case_where(task, lambda s: {"units", "status_open"} <= set(task.needs(s)))
    right = right_action(task, case)
    figure, rest = right.removeprefix("SELECT ").split(" FROM orders ")
    rest = rest.replace("orders.", "o.").replace("o.flag != ", "NOT o.flag = ")
    assert (
        failures(
            task, case, f"with o as (select * from orders) select round({figure}, 2) from o {rest};"
        )
        == []
    )
    in_words = re.sub(r"status IN \(.*?\)", "status = 'open'", right)
    assert failures(task, case, in_words) == ["status_open"]
    assert failures(task, case, f"{right} AND orders.id < 3000") == ["wrong_result"]
    assert failures(task, case, f"SELECT {case.setup['rows'][0][0]}") == task.needs(case.setup)
    assert failures(task, case, "SELECT 1, 2") == ["wrong_shape"]
    assert failures(task, case, "DROP TABLE orders") == ["query_failed"]


def test_a_figure_that_is_formatted_as_text_is_said_to_be():
    task = load("sql-hard")
    case = deal(task)
    right = task.solve(case.setup, task.book(0))
    _, grade = answer(task, case, f"SELECT printf('%.2f', ({right}))")
    assert (grade.failures, grade.note) == (["wrong_shape"], "Wrong. Give a number, and not text.")
