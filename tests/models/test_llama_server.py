"""A lineage against a real llama.cpp server. Run it with `make test-llama`.

The model, SmolLM2-135M-Instruct, is too small to call a tool. This tests a real server and a
hopeless player, not learning.
"""

import pytest

import plasticity
from scripts.local_model import serving


@pytest.fixture
def base_url():
    with serving("HuggingFaceTB/SmolLM2-135M-Instruct", slots=1) as url:
        yield url


@pytest.mark.optional
@pytest.mark.timeout(1800)
def test_a_lineage_runs_against_llama_cpp(tmp_path, base_url):
    agent = {"model": "openai-chat/smollm", "base_url": base_url, "max_output_tokens": 24}
    task = {"name": "hex", "games": {"train": 1, "id": 1, "ood": 0}, "max_calls": 2}
    study = plasticity.Study(
        rounds=1,
        budget_usd=1,
        concurrency=1,
        agents=[agent | {"price": {"input": 1, "output": 1}}],
        tasks=[task | {"reflection_calls": 2}],
    )
    run = plasticity.run(study, tmp_path / "run")
    first, last = plasticity.results(run).lineages[0].checkpoints
    assert (first.id.games, last.id.games) == (1, 1)
    assert last.learning_cost_usd > 0
    assert all(charge.usage.input > 500 and charge.served for charge in run.ledger.charges())
