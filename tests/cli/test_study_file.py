"""A bad study gets exit 2 and one line, before any call."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plasticity import InputError, load_study
from plasticity.study import Study, parse
from tests.support.doubling import cli

STUDY = """\
rounds = 1
[[agent]]
model = "reference/static"
[[task]]
name = "hex"
games = { train = 1, id = 1, ood = 0 }
"""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rounds", "round", ["'round'", "'rounds'"]),
        ("rounds = 1", "rounds = -1", ["rounds", "-1"]),
        ("rounds = 1", "rounds = true", ["rounds", "True"]),
        ("rounds = 1", 'held_out = "fixd"', ["held_out", "'fixed'"]),
        ("rounds = 1", "budget_usd = nan", ["budget_usd"]),
        ("rounds = 1", "rounds = ", ["line 1"]),
        pytest.param("rounds = 1", "rounds = " + "[" * 5000, ["nested"], id="nested"),
        ("[[agent]]", "[agent]", ["[[agent]]"]),
        ("model =", "modle =", ["agent[1]", "'model'"]),
        ("static", "statik", ["static"]),
        ("reference/static", "anthropic/claude-sonnet-5", ["budget_usd"]),
        ("reference/static", "openai-chat/mine", ["price"]),
        ('"hex"', '"hexx"', ["task.name", "'hex'"]),
        ("games =", "max_call = 3\ngames =", ["'max_calls'"]),
        ("games =", "seed = 3\ngames =", ["'seed'", "above"]),
        ("ood", "odd", ["games", "'ood'"]),
    ],
)
def test_a_bad_study_names_the_key_and_the_fix(tmp_path, old, new, words):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    done = cli("run", tmp_path / "study.toml", "--out", tmp_path / "run")
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert all(word in line for word in words), line


def test_a_study_saved_on_windows_is_the_same(tmp_path):
    (tmp_path / "a.toml").write_text(STUDY)
    (tmp_path / "b.toml").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    assert load_study(tmp_path / "a.toml") == load_study(tmp_path / "b.toml")


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    done = cli("run", tmp_path / "study.toml", "--out", tmp_path)
    assert done.returncode == 2
    assert not (tmp_path / "run.json").exists()


KEYS = st.sampled_from(["agent", "task", "name", "model", "games", "price", "rounds", "prompts"])
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_table_is_a_study_or_one_line_of_error(table):
    try:
        assert parse(Study, table, "study.toml").agents
    except InputError as error:
        assert "\n" not in str(error)


def test_doctor_prints_the_fix_for_a_missing_key(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY.replace("reference/static", "anthropic/claude-x"))
    assert cli("doctor").returncode == 0
    done = cli("doctor", tmp_path / "study.toml")
    assert done.returncode == 2
    assert "export ANTHROPIC_API_KEY" in done.stdout
