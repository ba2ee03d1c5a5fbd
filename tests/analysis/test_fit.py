import json
from pathlib import Path

import pytest
from pytest import approx

from plasticity.analysis.results.curve_file import fit_file
from plasticity.errors import InputError

HEADER = "name,checkpoint,cost,score,games\n"
ROWS = ["a,0,0,12.5,40", "a,1,600.5,45,40", "a,2,1200,80,40", "a,3,1800,82.5,40"]


def fit(folder, text, **options):
    path = folder / "curves.csv"
    path.write_text(text, encoding="utf-8")
    return fit_file(path, draws=0, **options).curves


def test_the_papers_curves_give_the_published_values(command):
    example = Path(__file__).parents[2] / "examples" / "paper_curves.csv"
    curves = json.loads(command("fit", example, "--json", "--draws", 0))["curves"]
    assert [c["paper"]["p_sat"] for c in curves[:4]] == approx([57.3, 232.6, 298.2, 14.41], 1e-3)
    assert all(c["paper"]["interval"] is None and len(c["best"]["interval"]) == 2 for c in curves)
    assert "extrapolated" in command("fit", example, "--draws", 0)


def test_a_spreadsheets_file_gives_the_same_result(tmp_path):
    saved = (
        "\ufeffCurves;;;;\r\nGames;Name;Checkpoint;Cost;Score\r\n40;a;3;1.800 $;82,5%\r\n;;;;\r\n"
        "40;a ;0; $-   ;12,5 %\r\n40;a;1;600,5 $;45%\r\n40;a;2;1.200 $;80%\r\n"
    )
    assert fit(tmp_path, saved) == fit(tmp_path, HEADER + "\n".join(ROWS))


def test_a_name_is_the_same_however_its_accents_are_encoded(tmp_path):
    rows = [("\u00eb", "e\u0308")[n % 2] + row[1:] for n, row in enumerate(ROWS)]
    assert [curve.name for curve in fit(tmp_path, HEADER + "\n".join(rows))] == ["\u00eb"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a,0,0,0.1,40", "a,1,5,0.5,40", "a,2,9,1,40"], "row 2: score: 0.1 looks like a fraction"),
        ([*ROWS, "b,0,0,0,40", "b,1,5,0.5,40", "b,2,9,1,40"], "row 7: .* fraction"),
        ([*ROWS, "a,4,700,80,40"], "row 6: 'a' has a cost that falls from 1800 to 700"),
        (ROWS[1:], "row 2: 'a' has no checkpoint 0"),
        (ROWS[:2], "too few points"),
        ([*ROWS, ROWS[1]], "row 6: 'a' has checkpoint 1 twice; see row 3"),
        (["a,0,5,10,40", *ROWS[1:]], "cost 0 at checkpoint 0"),
        ([f"a,{t},0,10,40" for t in range(3)], "cost 0 throughout"),
        ([*ROWS, "a,4,2000,120,40"], "row 6: score: 120 is not between 0 and 100"),
        ([*ROWS, "a,4,2000,80,0"], "row 6: games"),
        ([*ROWS, "a,4.5,2000,80,40"], "row 6: checkpoint"),
        ([*ROWS, ",4,2000,80,40"], "row 6: name"),
        ([], "rows below the header"),
    ],
)
def test_a_doubtful_file_gets_a_message(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        fit(tmp_path, HEADER + "\n".join(rows))


def test_one_win_in_a_hundred_is_no_fraction(tmp_path):
    rows = [*ROWS, "b,0,0,0,100", "b,1,5,1,100", "b,2,9,0.5,100"]
    assert fit(tmp_path, HEADER + "\n".join(rows))[1].best.status == "no_rise"


def test_skipped_checkpoints_and_unbounded_points(tmp_path):
    rows = [f"a,{10 * t},{t},{50 * min(t, 3) + t % 2},10" for t in range(8)]
    (curve,) = fit(tmp_path, HEADER + "\n".join(rows), bounded=False, spend=2)
    assert curve.points[-1].checkpoint == 70
    assert curve.gain_at_spend.value == approx(100) and curve.best.p_sat > 0


def test_a_threshold_in_percent_is_refused(tmp_path):
    with pytest.raises(InputError, match="threshold"):
        fit(tmp_path, HEADER + "\n".join(ROWS), threshold=95)
