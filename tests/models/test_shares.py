"""Agents share a cap by dollars, whatever their speed."""

import asyncio
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from plasticity.errors import CapReachedError
from plasticity.models.meter import Meter
from plasticity.models.shares import divide
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, Usage
from plasticity.study import ModelSpec, Price

DOLLARS = st.integers(0, 100).map(float)
DOLLAR = Usage(input=1_000_000)


@given(DOLLARS, st.lists(st.tuples(DOLLARS, DOLLARS | st.just(math.inf)), min_size=1, max_size=5))
def test_shares_are_equal_but_for_what_is_spent_or_cannot_be_used(more, agents):
    spent = {n: usd for n, (usd, _) in enumerate(agents)}
    most = {n: max(limits) for n, limits in enumerate(agents)}
    total = sum(spent.values()) + more
    shares = divide(total, spent, most)
    assert sum(shares.values()) == approx(min(total, sum(most.values())))
    for one, share in shares.items():
        assert spent[one] <= share <= most[one]
        if share > spent[one]:
            assert all(shares[n] >= share or shares[n] == most[n] for n in shares)


@pytest.mark.parametrize(
    ("wanted", "caps", "spent"),
    [
        ({"fast": 99, "slow": 99}, {}, {"fast": 10, "slow": 10}),
        ({"fast": 99, "slow": 4}, {}, {"fast": 16, "slow": 4}),
        ({"fast": 99, "slow": 99}, {"fast": 3}, {"fast": 3, "slow": 17}),
    ],
)
def test_a_fast_agent_gets_only_what_a_slow_one_leaves(tmp_path, wanted, caps, spent):
    async def work(meter, agent):
        meter.tariff(ModelSpec(name=agent, model="openai/m", price=Price(input=1, output=1)))
        try:
            for n in range(wanted[agent]):
                await asyncio.sleep(0.02 * (agent == "slow"))
                account = Account(f"{agent}{n}", agent, "task", 0, 0, "train")
                async with meter.call(account, "openai/m", DOLLAR) as call:
                    await call.settle(DOLLAR)
        except CapReachedError:
            pass
        meter.release(agent)

    async def both():
        meter = Meter(Ledger(tmp_path), 20)
        meter.shares.working, meter.shares.caps = set(wanted), caps
        await asyncio.gather(*(work(meter, agent) for agent in wanted))

    asyncio.run(both())
    assert Meter(Ledger(tmp_path), 20).spent.by_agent == approx(spent)
