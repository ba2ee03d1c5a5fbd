import asyncio
import errno
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.errors import CapReachedError, InputError, StoppedError
from plasticity.models.errors import CallError
from plasticity.models.meter import Meter
from plasticity.store.ledger import Ledger
from plasticity.store.records import Account, Usage
from plasticity.study import AgentSpec, Price

# A dollar a token.
AGENT = AgentSpec(name="a", model="openai-chat/m", price=Price(input=1e6, output=1e6))
ACCOUNT = Account(id="x", agent="a", task="hex", lineage=0, checkpoint=0, purpose="train")


def open_meter(folder, cap, agent=AGENT):
    meter = Meter(Ledger(folder), cap)
    meter.tariff(agent)
    return meter


async def spend(meter, worst, real, seconds=0, model=AGENT.model):
    async with meter.call(ACCOUNT, model, Usage(output=worst)) as call:
        await asyncio.sleep(seconds)
        if real is not None:
            await call.settle(Usage(output=real))


@pytest.mark.parametrize("seed", range(3))
def test_workers_stay_under_the_cap_and_stop_only_when_nothing_fits(tmp_path, seed):
    meter, rng = open_meter(tmp_path, 100), random.Random(seed)

    async def worker():
        with pytest.raises(CapReachedError, match="budget_usd"):
            while True:
                await spend(meter, 10, rng.randint(1, 10), rng.random() / 500)
                assert meter.billed_usd + meter.unsettled_usd <= 100
        assert meter.billed_usd > 90

    async def work():
        await asyncio.gather(*(worker() for _ in range(30)))

    asyncio.run(work())
    assert open_meter(tmp_path, 100).billed_usd == meter.billed_usd <= 100


def test_a_reservation_is_on_disk_before_the_call_and_outlives_a_restart(tmp_path):
    async def cut_off():
        async with open_meter(tmp_path, 10).call(ACCOUNT, AGENT.model, Usage(output=6)):
            assert [charge.reserved_usd for charge in Ledger(tmp_path).charges()] == [6]

    asyncio.run(cut_off())
    meter = open_meter(tmp_path, 10)
    assert (meter.billed_usd, meter.unsettled_usd) == (0, 6)
    with pytest.raises(CapReachedError, match=r"\$6.00 is held"):
        asyncio.run(spend(meter, 5, 1))


def test_a_ledger_torn_anywhere_opens_and_goes_on(tmp_path):
    asyncio.run(spend(open_meter(tmp_path, 100), 5, 2))
    path = tmp_path / "ledger.jsonl"
    whole = path.read_bytes()
    for end in range(0, len(whole), 7):
        path.write_bytes(whole[:end])
        asyncio.run(spend(open_meter(tmp_path, 100), 5, 3))
        meter = open_meter(tmp_path, 100)
        assert (meter.billed_usd, meter.unsettled_usd) == (3, 5 * (whole[:end].count(b"\n") == 1))


def test_a_damaged_line_is_never_skipped(tmp_path):
    (tmp_path / "ledger.jsonl").write_text("oops\n")
    with pytest.raises(InputError, match="line 1"):
        open_meter(tmp_path, 1)


def test_a_full_disk_stops_the_call_and_holds_nothing(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def work():
        meter = open_meter(tmp_path, 10)
        with monkeypatch.context() as patch, pytest.raises(StoppedError, match="No space"):
            patch.setattr("plasticity.store.ledger.append_line", full)
            await spend(meter, 10, 10)
        await spend(meter, 10, 4)

    asyncio.run(work())
    meter = open_meter(tmp_path, 10)
    assert (meter.billed_usd, meter.unsettled_usd) == (4, 0)


def priced(dollars, **keys):
    return AGENT.model_copy(update={"price": Price(input=dollars, output=dollars)} | keys)


def test_a_price_can_be_corrected_until_a_call_has_used_it(tmp_path):
    asyncio.run(spend(open_meter(tmp_path, None, priced(0)), 5, 0))  # refused by the provider
    asyncio.run(spend(open_meter(tmp_path, 100), 5, 2))
    assert open_meter(tmp_path, 100).billed_usd == 2
    with pytest.raises(InputError, match="cannot change now"):
        open_meter(tmp_path, 100, priced(1))


@pytest.mark.parametrize("first", [0, 7])
def test_the_price_table_replaces_no_used_price_and_hides_behind_no_free_one(tmp_path, first):
    model = "anthropic/claude-sonnet-5"
    asyncio.run(spend(open_meter(tmp_path, 1, priced(first, model=model)), 5, 2, model=model))
    meter, listed = Meter(Ledger(tmp_path), 1), priced(0, model=model, price=None)
    if first:
        assert meter.tariff(listed).price.input == first
    else:
        with pytest.raises(InputError, match="cannot change now"):
            meter.tariff(listed)


def test_one_agent_can_call_one_model_at_two_prices(tmp_path):
    async def reflect():
        async with meter.call(ACCOUNT, AGENT.model, Usage(output=1), "a reflection") as call:
            await call.settle(Usage(output=1))

    meter = open_meter(tmp_path, 100)
    with pytest.raises(InputError, match="cannot change now"):
        meter.tariff(priced(10e6))
    meter.tariff(priced(10e6, name="a reflection"))
    asyncio.run(spend(meter, 5, 2))
    asyncio.run(reflect())
    assert meter.billed_usd == open_meter(tmp_path, 100).billed_usd == 12


@pytest.mark.parametrize(("worst", "at_once"), [(1, 20), (6, 3), (30, 1)])
def test_a_fifth_of_what_is_left_is_in_flight_or_one_call(tmp_path, worst, at_once):
    meter, held = open_meter(tmp_path, 150), []

    async def work():
        await spend(meter, 50, 50)
        calls = [asyncio.create_task(spend(meter, worst, 0)) for _ in range(30)]
        while not all(call.done() for call in calls):
            held.append(meter.unsettled_usd)
            await asyncio.sleep(0)

    asyncio.run(work())
    assert max(held) == at_once * worst


def test_failures_in_a_row_take_a_fifth_and_one_call_to_see_if_they_are_over(tmp_path):
    meter = open_meter(tmp_path, 100)

    async def retry_for_ever():
        with pytest.raises(StoppedError, match=r"in a row.*dropped"):
            while True:
                with suppress(CallError):
                    async with meter.call(ACCOUNT, AGENT.model, Usage(output=3)):
                        raise CallError("outage", "dropped")

    async def work():
        await asyncio.gather(*(retry_for_ever() for _ in range(16)))

    asyncio.run(work())
    assert meter.unsettled_usd == 21
    asyncio.run(spend(open_meter(tmp_path, 100), 3, 1))


def test_only_real_dollars_need_a_cap(tmp_path):
    with pytest.raises(InputError, match="budget_usd"):
        open_meter(tmp_path, None)
    agent = AGENT.model_copy(update={"model": "reference/static"})
    meter = open_meter(tmp_path, 0, agent)
    asyncio.run(spend(meter, 9, 7, model=agent.model))
    assert (meter.billed_usd, meter.nominal_usd) == (0, 7)


def test_draining_lets_calls_land_and_admits_none(tmp_path):
    meter = open_meter(tmp_path, 10)

    async def work():
        flying = asyncio.create_task(spend(meter, 8, 1, seconds=0.05))
        queued = asyncio.create_task(spend(meter, 8, 1))
        await asyncio.sleep(0)
        await meter.drain()
        assert flying.done()
        with pytest.raises(StoppedError, match="stopping"):
            await queued

    asyncio.run(work())
    assert (meter.billed_usd, meter.unsettled_usd) == (1, 0)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from(["send", "land", "restart"]), st.integers(0, 9))))
def test_totals_kept_at_any_moment_give_the_whole_ledgers_sum(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("run")
    open_meter(folder, 1)
    ledger, flying, billed = Ledger(folder), [], 0
    for step, n in [*steps, ("restart", 0)]:
        if step == "send":
            flying.append(asyncio.run(ledger.reserve(ACCOUNT, AGENT.model, 10)))
        elif step == "land" and flying:
            call = flying.pop(n % len(flying))
            asyncio.run(ledger.settle(call, Usage(output=n), True, "", None))
            billed += n
        elif step == "restart":
            meter = open_meter(folder, 1)
            assert (meter.billed_usd, meter.unsettled_usd) == (billed, 10 * len(flying))


@pytest.mark.parametrize(
    ("name", "old", "new", "billed"),
    [
        ("ledger.jsonl", '"output":2', '"output":3', 3),
        ("prices.json", "1000000.0", "2000000.0", 4),
        (".totals.json", "{", "?", 2),
    ],
)
def test_kept_totals_give_way_to_the_files(tmp_path, name, old, new, billed):
    asyncio.run(spend(open_meter(tmp_path, 100), 5, 2))
    assert open_meter(tmp_path, 100).billed_usd == 2
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    assert Meter(Ledger(tmp_path), 100).billed_usd == billed


def test_a_restart_reads_only_the_last_calls_of_a_long_run(tmp_path, monkeypatch):
    async def work():
        for _ in range(4):
            await spend(meter, 5, 2)

    monkeypatch.setattr("plasticity.models.meter.CALLS_BETWEEN_SUMS", 4)
    meter = open_meter(tmp_path, 100)
    asyncio.run(work())
    asyncio.run(spend(meter, 5, 2))
    priced = []
    monkeypatch.setattr("plasticity.models.prices.bill", lambda *_: priced.append(1) or 2)
    assert (open_meter(tmp_path, 100).billed_usd, len(priced)) == (10, 1)
