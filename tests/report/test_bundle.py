"""Bundles, and curves from a CSV beside runs."""

import base64
import gzip
import json
import re
import stat
import tempfile
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

import plasticity
from plasticity import InputError
from plasticity.analysis.results.curve_file import fit_file
from plasticity.report.exports.bundle import export_bundle
from plasticity.store import files
from tests.report.test_export import command
from tests.support import doubling, report_runs
from tests.support.server import ModelServer, Reply
from tests.support.synthetic import Player, rising, write_run

PAPER = doubling.ROOT / "examples" / "paper_curves.csv"


@pytest.fixture(scope="module")
def bundle(tickets, tmp_path_factory):
    out = tmp_path_factory.mktemp("published") / "ours.zip"
    printed = command("export", tickets.path, "--format", "bundle", "--out", out).stdout
    assert "your tickets.csv, replies.csv" in printed
    return out


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where bundles are unpacked, deep enough that a name which climbs would stay in view."""
    (folder := tmp_path / "a" / "b" / "c").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


def everything_in(path):
    """With the records that are packed within its report."""
    with ZipFile(path) as archive:
        texts = [name.encode() + archive.read(name) for name in archive.namelist()]
        packed = re.findall(rb'"(H4sI[^"]+)"', archive.read("report.html"))
    return b"\n".join([*texts, *(gzip.decompress(base64.b64decode(each)) for each in packed)])


def rewritten(source, path, changes):
    with ZipFile(source) as old, ZipFile(path, "w", ZIP_DEFLATED) as new:
        for name, data in ({name: old.read(name) for name in old.namelist()} | changes).items():
            new.writestr(name, data)
    return path


def test_a_bundle_gives_the_results_of_its_run(bundle, tickets, scratch, tmp_path):
    ours, theirs = (plasticity.results(each, draws=0) for each in (tickets, bundle))
    assert (theirs.curves, theirs.costs) == (ours.curves, ours.costs)
    assert command("report", bundle).exit_code == 0
    assert "went from 33 to 67" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert list(bundle.parent.iterdir()) == [bundle]
    with pytest.raises(InputError, match="copies of one run"):
        plasticity.results([tickets, bundle])


def test_it_holds_no_local_path_header_value_or_key(bundle, tickets):
    held = everything_in(bundle)
    for private in (tickets.path.parent, doubling.ROOT, report_runs.HEADER_VALUE, "test-key"):
        assert str(private).encode() not in held


def test_its_study_runs_elsewhere_with_the_users_own_files(tmp_path):
    own, outside = tmp_path / "mine" / "study", tmp_path / "mine" / "elsewhere"
    task = "from tests.support.doubling import Doubling\nimport steps\n"
    task += "class Own(Doubling):\n    steps: int = steps.ONE\n"
    start = {"notes.md": f"Written in {own}/drafts".encode()}
    files.write_folder(outside, {"own.py": task.encode(), "steps.py": b"ONE = 1"})
    files.write_folder(own, {f"start/{name}": data for name, data in start.items()})
    with ModelServer(lambda request: Reply(str(2 * doubling.number(request)))) as server:
        agent = {"harness": "chat", "inventory": "start"}
        tables = doubling.study(server, {"name": f"{outside}/own.py:Own"}, agent)
        run = plasticity.run(doubling.save(tables, own / "study.toml"), own / "run")
        made = export_bundle(run, tmp_path / "out")
        assert not made.lacking and str(tmp_path).encode() not in everything_in(made.path)
        (tmp_path / "mine").rename(tmp_path / "gone")
        with ZipFile(made.path) as archive:
            archive.extractall(theirs := tmp_path / "theirs")
        again = plasticity.run(theirs / "study.toml", theirs / "again")
    assert doubling.scores(again) == doubling.scores(plasticity.Run(theirs / "run"))
    assert (
        plasticity.results([made.path, again], draws=0).lineages[1].checkpoints[0].id.score == 100
    )


def test_reading_runs_none_of_its_code(bundle, scratch, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w')"
    (tmp_path / "planted.py").write_text(code)
    with ZipFile(bundle) as archive:
        manifest = json.loads(archive.read("run/run.json"))
    manifest["study"]["agent"][0]["learner"] = "planted.py:Learner"
    for table, (title, info) in zip(
        manifest["study"]["task"], manifest["tasks"].items(), strict=True
    ):
        table |= {"name": "planted.py:Task", "label": title, "scorer": "planted.py:score"}
        info |= {"name": "planted:Task", "cues": None, "known_truth": True}
    changes = {"run/run.json": json.dumps(manifest), "run/planted.py": code, "planted.py": code}
    path = rewritten(bundle, tmp_path / "theirs.zip", changes)
    for name in ("results", "report"):
        assert command(name, path, "--draws", 0).exit_code == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name", ["run/../../out", "run//out", "run/..\\..\\out", "run/C:out", "run/.. /out"]
)
def test_a_name_that_leads_elsewhere_is_refused(bundle, scratch, tmp_path, name):
    path = rewritten(bundle, tmp_path / "theirs.zip", {name: "x"})
    with pytest.raises(InputError, match="not a plain name"):
        plasticity.results(path)
    assert list(files.read_folder(tmp_path)) == ["theirs.zip"]


def test_a_link_is_unpacked_as_a_plain_file(bundle, scratch, tmp_path):
    (tmp_path / "target").mkdir()
    link = ZipInfo("run/link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    changes = {link: str(tmp_path / "target"), "run/link/out": "x"}
    with pytest.raises(InputError, match="damaged"):
        plasticity.results(rewritten(bundle, tmp_path / "theirs.zip", changes))
    assert not any((tmp_path / "target").iterdir())


def test_what_is_not_a_whole_bundle_is_refused_by_name(bundle, scratch, tmp_path):
    (cut := tmp_path / "cut.zip").write_bytes(bundle.read_bytes()[:50_000])
    with ZipFile(other := tmp_path / "other.zip", "w") as archive:
        archive.writestr("a.txt", "a")
    (packed := ZipInfo("run/x")).compress_type = ZIP_BZIP2
    cases = {
        cut: "is damaged",
        other: "has no run/run.json",
        rewritten(bundle, tmp_path / "bad.zip", {"run/run.json": "{"}): "run.json is damaged",
        rewritten(bundle, tmp_path / "bz.zip", {packed: "x"}): "deflate",
        rewritten(bundle, tmp_path / "big.zip", {"run/x": bytes(200_000_000)}): "would unpack",
    }
    for path, words in cases.items():
        with pytest.raises(InputError, match=f"{path.name}.*{words}"):
            plasticity.results(path)


def test_a_bundle_replaces_no_other_file(tickets, bundle, tmp_path):
    with ZipFile(sheet := tmp_path / "data.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    for path in (tickets.path / "ledger.jsonl", sheet):
        with pytest.raises(InputError, match="is not a bundle"):
            export_bundle(tickets, path)
    assert export_bundle(tickets, bundle).path == bundle


def test_a_run_stands_beside_the_papers_curves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = write_run(tmp_path / "run", {"ours": Player(rising(10, 90, 1.5))}, rounds=6, full=True)
    path, paper = export_bundle(run, tmp_path).path, fit_file(PAPER, draws=0).curves
    ours, *theirs = plasticity.results([path, PAPER], draws=0).curves
    assert [(c.name, c.best, c.paper) for c in theirs] == [(c.name, c.best, c.paper) for c in paper]
    assert paper[0].name in command("results", path, PAPER, "--draws", 0).stdout
    (pair,) = plasticity.compare([path, PAPER], ["ours", paper[0].name]).pairs
    assert pair.p_sat.verdict == "a" and "only if both were the same" in pair.notes[0]
    assert pair.end.value == pytest.approx(ours.end - paper[0].end)
    page = plasticity.write_report([run, PAPER]).read_text(encoding="utf-8")
    assert "<h1>ours went from" in page and f"{paper[0].name}, checkpoint 20" in page
    assert "<small>from paper_curves.csv</small>" in page
    with pytest.raises(InputError, match="gives dollars"):
        plasticity.results([run, PAPER], by="tokens")


def test_curves_alone_make_a_report(tmp_path, visit):
    with visit(plasticity.write_report(PAPER, tmp_path).as_uri()) as page:
        assert "on the games of paper_curves.csv" in page.locator("h1").inner_text()
        assert page.locator("#answer tbody tr").count() == len(fit_file(PAPER, draws=0).curves)
