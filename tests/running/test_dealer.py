from plasticity.episodes.dealer import deals
from plasticity.errors import InterruptedEpisodeError
from plasticity.study import SPLITS
from tests.support import doubling
from tests.support.server import ModelServer
from tests.support.synthetic import write_run


def test_serials_have_no_gap_or_repeat_in_whatever_order_they_are_asked(tmp_path):
    run = write_run(tmp_path, rounds=5, stop=(0, 0), schedule="front-loaded")
    for split in SPLITS:
        dealt = {t: deals(run.design, run.lineages()[0], t, split) for t in (3, 0, 5, 1, 4, 2)}
        serials = [deal.serial for t in range(6) for deal in dealt[t]]
        assert serials == list(range(len(serials))) != []


def test_a_deal_whose_engine_died_is_made_again(tmp_path, monkeypatch):
    deaths, deal = [InterruptedEpisodeError("the engine died")], doubling.Doubling.deal

    def dying(task, wanted):
        if deaths:
            raise deaths.pop()
        return deal(task, wanted)

    monkeypatch.setattr(doubling.Doubling, "deal", dying)
    with ModelServer(doubling.learner) as server:
        run = doubling.run(server, tmp_path, task={"games": {"train": 0, "id": 1, "ood": 0}})
    assert not deaths and len(doubling.scores(run)[0]) == 1
