"""Tables and figures as files."""

import csv
import json
from xml.etree import ElementTree

import pytest
from hypothesis import given, strategies
from matplotlib.figure import Figure
from typer.testing import CliRunner

from plasticity import InputError, cli
from plasticity.analysis.results.curve_file import fit_file
from plasticity.analysis.results.overview import results
from plasticity.report.charts.chart import amount_axis
from plasticity.report.exports.figures import draw_fits
from tests.support.doubling import ROOT
from tests.support.synthetic import Player, task_info, write_run

AGENT = "=$x^$ <b>é"
SUMMARIES = ["=1+1", "\t@SUM(1)", "-2+3", "a,\r=b"]


def command(*arguments):
    return CliRunner().invoke(cli.build(), list(map(str, arguments)), catch_exceptions=False)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def texts(svg):
    return {element.text for element in ElementTree.parse(svg).iterfind(".//{*}text")}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    def plant(episode, t):
        episode.summary = SUMMARIES[episode.index % 4]

    players = {AGENT: Player(forfeits=lambda t: 0.3 / (t + 1))}
    return write_run(
        tmp_path_factory.mktemp("run"), players, [task_info()], rounds=5, edit=plant, full=True
    )


def test_tables_hold_the_results_and_no_formula(run, tmp_path):
    assert (
        "Wrote 5 files" in command("export", run.path, "--format", "csv", "--out", tmp_path).output
    )
    (curve,), (fit,) = results(run, draws=0).curves, rows(tmp_path / "fits.csv")
    assert (fit["agent"], float(fit["p_sat"])) == (f"'{AGENT}", curve.best.p_sat)
    games = rows(tmp_path / "games.csv")
    assert len(games) == 6 * 24
    assert {game["summary"] for game in games} == {*(f"'{s}" for s in SUMMARIES[:3]), SUMMARIES[3]}
    scores = [float(r["score"]) for r in rows(tmp_path / "checkpoints.csv") if r["split"] == "id"]
    assert scores == pytest.approx([point.score for point in curve.points])
    billed = sum(float(row["billed_usd"]) for row in rows(tmp_path / "costs.csv"))
    assert billed == pytest.approx(results(run, draws=0).billed_usd)
    (again,) = fit_file(tmp_path / "curves.csv", draws=0).curves
    assert again.paper.p_sat == pytest.approx(curve.paper.p_sat)


def test_a_transcript_keeps_the_example_turns_that_the_model_saw(tickets, tmp_path):
    command("export", tickets.path, "--format", "atif", "--out", tmp_path)
    checkpoint = tickets.lineages()[0].checkpoint(1)
    transcript = checkpoint.transcript(checkpoint.episodes("id")[0])
    file = tmp_path / checkpoint.path.relative_to(tickets.path / "lineages") / "id-000.json"
    steps = json.loads(file.read_text(encoding="utf-8"))["steps"]
    copied = [step["message"] for step in steps if step.get("is_copied_context")]
    assert copied and copied == [text for e in transcript.examples for text in (e.prompt, e.reply)]


def test_every_chart_becomes_a_figure_whose_names_stay_text(run, tmp_path):
    command("export", run.path, "--format", "svg", "--out", tmp_path)
    assert len(list(tmp_path.glob("hex+*.svg"))) == 8
    assert {AGENT, "Learning cost", "$0"} <= texts(tmp_path / "hex+curves.svg")


@pytest.mark.parametrize("format", ["csv", "png"])
def test_a_run_with_no_games_exports(tmp_path, format):
    run = write_run(tmp_path, stop=(0, 0))
    assert command("export", run.path, "--format", format).exit_code == 0
    assert list((tmp_path / "export").glob(f"*.{format}"))


@pytest.mark.parametrize(("name", "start"), [("a.pdf", b"%PDF"), ("a.PNG", b"\x89PNG")])
def test_fit_draws_the_papers_figure(tmp_path, name, start):
    command("fit", ROOT / "examples/paper_curves.csv", "--draws", 0, "--figure", tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_long_names_and_flat_agents_fit_inside_a_figure(tmp_path, monkeypatch):
    names = [f"agent {n} with autoload, medium effort and a notes-only prompt" for n in range(4)]
    rows = [f'"{name}",{t},{t},{50 * (t % 2)},4' for name in names for t in range(4)]
    (tmp_path / "a.csv").write_text("\n".join(["name,checkpoint,cost,score,games", *rows]))
    fits, drawn = fit_file(tmp_path / "a.csv", draws=0).curves, []
    monkeypatch.setattr(Figure, "savefig", lambda figure, _: drawn.append(figure))
    draw_fits(fits, tmp_path / "a.png")
    (figure,) = drawn
    figure.draw_without_rendering()
    assert figure.legends[0].get_window_extent().width <= figure.bbox.width
    assert not any(fit.best.p_sat for fit in fits)
    assert figure.axes[1].get_xlim()[1] >= fits[0].best.interval.high > 1


def test_a_figure_of_an_unknown_kind_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.pdf, \.svg or \.png"):
        command("fit", ROOT / "examples/paper_curves.csv", "--figure", tmp_path / "a.csv")


@given(strategies.lists(strategies.just(0) | strategies.floats(1e-6, 1e9), max_size=5))
def test_an_axis_holds_its_values_and_its_labels_tell_the_truth(values):
    axis = amount_axis("", values)
    assert all(axis.limits[0] < place < axis.limits[1] for place in axis.places(values))
    assert 2 <= len(axis.ticks) <= 7
    for label, place in axis.ticks.items():
        value = float(label.replace(",", "").replace("k", "e3").replace("M", "e6"))
        assert axis.place(value) == pytest.approx(place)


def test_an_escape_in_a_name_stays_text_in_figures_and_the_terminal(tmp_path):
    run = write_run(tmp_path, {"a\x1b[31m": Player(), "b": Player()}, rounds=3, full=True)
    assert command("export", run.path, "--format", "svg").exit_code == 0
    texts = ["".join(ElementTree.parse(p).getroot().itertext()) for p in tmp_path.glob("export/*")]
    assert any("a\ufffd[31m" in text for text in texts)
    for name in ("results", "compare", "diagnose"):
        printed = command(name, run.path).stdout
        assert "[31m" in printed and "\x1b" not in printed
