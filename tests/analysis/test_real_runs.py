"""Which games count, on runs that the real loop played with reference agents."""

import plasticity
from plasticity.analysis.results.frame import frame
from plasticity.analysis.results.overview import results
from plasticity.tasks.hex import Hex


class ForgetfulDealer(Hex):
    """Deals the first training game again at every checkpoint."""

    def deal(self, deal):
        if (deal.split, deal.index) == ("train", 0):
            deal = plasticity.Deal(deal.seed, deal.lineage, 0, "train", 0, 0)
        return super().deal(deal)


def run(out, task, rounds):
    study = plasticity.Study(agent=[{"model": "reference/static"}], task=[task], rounds=rounds)
    return plasticity.run(study, out)


def test_new_hex_games_count_and_those_that_reflection_saw_do_not(tmp_path):
    task = {"name": f"{__name__}:ForgetfulDealer", "games": {"train": 2, "id": 1, "ood": 0}}
    found = results(run(tmp_path, task, rounds=1))
    first, second = found.lineages[0].checkpoints
    assert (first.counted_train, second.counted_train) == ([0, 1], [1])
    assert second.learning_cost_usd > 0
    assert found.finished and (found.billed_usd, found.restarts.count) == (0, 0)


def test_chess_games_against_easier_opponents_do_not_count(tmp_path):
    skills = {"train_skills": [1, 3], "id_skills": [3], "nodes": 100}
    task = {"name": "chess-hard", "games": {"train": 4, "id": 0, "ood": 0}} | skills
    games = frame(run(tmp_path, task, rounds=0))
    assert games.counted.tolist() == games.label.str.startswith("skill 3").tolist()
    assert games.counted.sum() == 2
