"""Agents under one cap: one that has used its share never holds up, or takes from, another."""

import asyncio

import pytest

import plasticity
from plasticity.errors import CapReachedError
from plasticity.models.clients.hosted import HostedModel
from plasticity.models.meter import Meter
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, Transcript
from plasticity.study import AgentSpec, Price
from plasticity.tasks.scoring.grader import Grader
from plasticity.tasks.scoring.judge import Verdict
from tests.models.routes import in_order
from tests.support import doubling
from tests.support.server import Fault, ModelServer, Reply, Usage

PATIENCE = 60  # only a deadlock takes so long


def account(agent, purpose="train"):
    return Account(agent, agent, "task", 0, 0, purpose)


def spec(server, name):
    return AgentSpec(
        name=name,
        model="openai-chat/m",
        base_url=server.base_url("openai-chat"),
        api_key_env="PLASTICITY_TEST_KEY",
        price=Price(input=0, output=1_000),
        max_output_tokens=1_000,
    )


@pytest.fixture
def meter(tmp_path):
    """A call may cost $1, and `fast` has spent its half of the cap."""
    meter = Meter(Ledger(tmp_path), 100)
    meter.shares.working = {"fast", "slow"}
    meter.spent.by_agent["fast"] = meter.spent.billed_usd = 50
    return meter


def test_waiting_calls_leave_a_rate_limited_model_to_the_other_agent(meter):
    async def ask(model):
        return await model.chat([], None, account(model.agent.name)).reply(Transcript(prompt="Go."))

    async def both():
        fast, slow = (HostedModel(spec(server, name), meter, 4) for name in ("fast", "slow"))
        waiting = asyncio.gather(*(ask(fast) for _ in range(4)))
        await asyncio.wait_for(ask(slow), PATIENCE)
        assert len(server.requests) == 2
        meter.release("slow")
        await asyncio.wait_for(waiting, PATIENCE)
        await asyncio.gather(fast.close(), slow.close())

    with ModelServer(in_order(Fault(429), Reply("Yes."))) as server:
        asyncio.run(both())


@pytest.mark.parametrize("purpose", ["train", "judge"])
def test_waiting_calls_leave_the_judge_to_the_other_agent(meter, tmp_path, purpose):
    async def both():
        grader = Grader(spec(server, "judge"), "task", tmp_path, meter, 1)

        def grade(agent):
            payer = "" if purpose == "judge" else agent  # held-out games share their questions
            return grader.ask(account(agent, purpose), payer, "Grade it.", "An answer.", Verdict)

        verdicts = [asyncio.create_task(grade(agent)) for agent in ("fast", "slow")]
        await asyncio.wait_for(verdicts[1], PATIENCE)
        meter.release("slow")
        assert (await verdicts[0]).score == 100
        await grader.close()

    with ModelServer(lambda _: Reply('{"reason": "right", "score": 100}')) as server:
        asyncio.run(both())


def test_an_agent_that_its_provider_stops_keeps_its_share(tmp_path):
    def answer(request):
        reply = doubling.submit(2 * doubling.number(request))
        return Reply(calls=reply.calls, usage=Usage(input=100, output=2_000))

    with ModelServer(answer) as up, ModelServer(lambda _: Fault("blocked")) as down:
        tables = doubling.study(up, task={"games": {"train": 40, "id": 0, "ood": 0}}, budget_usd=1)
        blocked = {"name": "blocked", "base_url": down.base_url("anthropic")}
        tables["agent"].append(tables["agent"][0] | blocked)
        with pytest.raises(plasticity.StoppedError, match="blocked the account"):
            plasticity.run(plasticity.Study(**tables), tmp_path)
        down.script = answer
        with pytest.raises(CapReachedError):
            plasticity.run(plasticity.Study(**tables), tmp_path)
    spent = Meter(Ledger(tmp_path), 1).spent.by_agent
    assert spent == pytest.approx({"script": 0.5, "blocked": 0.5}, abs=0.05)


def test_an_adaptive_run_keeps_a_stopped_agents_share_too(tmp_path):
    def answer(request):
        return Reply(str(doubling.number(request) % 2 * 2), usage=Usage(input=100, output=2_000))

    with ModelServer(answer) as up, ModelServer(lambda _: Fault("blocked")) as down:
        agent = {"harness": "chat", "learner": "examples"}
        tables = doubling.study(up, None, agent, schedule="adaptive", rounds=20, budget_usd=2)
        blocked = {"name": "blocked", "base_url": down.base_url("anthropic")}
        tables["agent"].append(tables["agent"][0] | blocked)
        with pytest.raises(plasticity.StoppedError, match="blocked the account"):
            plasticity.run(plasticity.Study(**tables), tmp_path)
    assert 0.5 < Meter(Ledger(tmp_path), 2).spent.by_agent["script"] <= 1
