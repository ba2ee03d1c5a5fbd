"""What the first screen says of runs that are not a plain rise."""

import html
import re

import pytest

from plasticity import write_report
from plasticity.analysis.results.overview import results
from plasticity.report.charts.curve_charts import group_charts
from plasticity.report.groups import Lineup
from plasticity.store.records import Usage
from tests.support.synthetic import Player, task_info, write_run

GAMES = 12


def scoring(path, wins, name="a", task="hex", games=GAMES, **player):
    """A run that wins so many of its games at each checkpoint."""

    def edit(game, t):
        game.score, game.like_id = 100 * (game.index < wins[t]), game.split != "train"

    tasks, rounds = [task_info(task, 1, games, 0)], len(wins) - 1
    return write_run(path, {name: Player(**player)}, tasks, rounds=rounds, edit=edit, full=True)


def first_screen(runs, folder):
    page = write_report(runs, folder).read_text(encoding="utf-8")
    header = re.search(r"<header.*?</header>", page, flags=re.S)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", header)).split())


@pytest.mark.parametrize(
    ("wins", "headline", "advice"),
    [
        ([12, 6, 0, 0], "a got worse: it went from 100 to 0 on hex.", "Read the diagnosis"),
        ([4, 7, 7, 8], "a went from 33 to 67 on hex, but that may be luck.", "More games"),
        ([6, 6, 6, 6], "a shows no clear rise on hex.", "Read the diagnosis"),
        ([0, 12], "a went from 0 to 100 on hex.", "Give the study more rounds"),
        ([5, 6], "a went from 42 to 50 on hex, which may be luck.", "Give the study more rounds"),
    ],
)
def test_the_headline_and_the_advice_fit_the_scores(tmp_path, wins, headline, advice):
    text = first_screen(scoring(tmp_path, wins), tmp_path)
    assert headline in text and f"What to do next {advice}" in text


def test_a_model_that_costs_nothing_still_shows_its_gain_and_its_curve(tmp_path):
    run = scoring(tmp_path, [0, 6, 9, 9], usage=Usage())
    text = first_screen(run, tmp_path)
    assert "a went from 0 to 75 on hex." in text and "+75 points" in text
    assert "results DIR --by tokens" in text and text.count("earning cost nothing") == 1
    lineup = Lineup(results(run, draws=0))
    chart = group_charts(lineup, lineup.groups["hex"])["curves"]
    assert (chart.x.title, chart.marks[-1].x) == ("Checkpoint", [0, 1, 2, 3])


def test_a_flat_task_hides_no_rise_on_a_task_of_another_agent(tmp_path):
    runs = [
        scoring(tmp_path / "flat", [6, 6, 6, 6]),
        scoring(tmp_path / "one", [0, 9, 12, 12], "b", "go"),
        scoring(tmp_path / "two", [0, 9, 12, 12], "c", "sql"),
    ]
    text = first_screen(runs, tmp_path)
    assert "b went from 0 to 100 on go" in text and "a clear rise for c on sql." in text
    assert "+100 points for b on go" in text
