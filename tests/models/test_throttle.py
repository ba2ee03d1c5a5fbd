import asyncio
import contextlib
import time

import pytest

from plasticity.models.errors import CallError, classify, quote
from plasticity.models.throttle import Throttle


def test_concurrency_settles_near_what_the_provider_allows_and_recovers():
    throttle, flying, allowed, refused = Throttle(32), 0, 4, 0

    async def call():
        nonlocal flying, refused
        with contextlib.suppress(CallError):
            async with throttle.slot():
                flying += 1
                over = flying > allowed
                await asyncio.sleep(0)
                flying -= 1
                if over:
                    refused += 1
                    raise CallError("rate", "slow down")

    async def work():
        nonlocal allowed
        await asyncio.gather(*(call() for _ in range(500)))
        assert refused < 125
        allowed = 32
        await asyncio.gather(*(call() for _ in range(600)))
        assert throttle.limit == 32

    asyncio.run(work())


def test_retry_after_holds_back_other_calls_too():
    async def work():
        throttle, started = Throttle(8), time.monotonic()
        with contextlib.suppress(CallError):
            async with throttle.slot():
                raise CallError("rate", "slow down", retry_after=0.1)
        async with throttle.slot():
            assert time.monotonic() - started >= 0.1

    asyncio.run(work())


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, "You exceeded your current quota, please check your plan and billing", "rate"),
        (429, "{'code': 'insufficient_quota'}", "credit"),
        (429, "{'quotaId': 'GenerateRequestsPerDayPerProjectPerModel'}", "credit"),
        (429, "Request too large for gpt-5 on tokens per min", "overflow"),
        (429, "{'code': 'credit_balance_exhausted'}", "credit"),
        (429, "{'code': 'organization_usage_limit_exceeded'}", "credit"),
        (429, "{'details': {'error_code': 'enforced_spend_limit_reached'}}", "credit"),
        (402, "Add credits {'reason': 'in_flight_budget_exhausted'}", "rate"),
        (403, "{'metadata': {'flagged_input': 'my invalid API key and balance'}}", "refusal"),
        (402, "Payment required", "credit"),
        (403, "Key limit exceeded", "credit"),
        (403, "Your chosen model requires moderation and your input was flagged", "refusal"),
        (403, "Permission denied", "key"),
        (400, "You have reached your specified API usage limits", "credit"),
        (400, "the request exceeds the available context size", "overflow"),
        (400, "Output blocked by content filtering policy", "refusal"),
        (400, "{'code': 'misalignment_policy_violation'}", "refusal"),
        (400, "Unsupported value: 'xhigh'", "rejected"),
        (529, "Overloaded", "outage"),
    ],
)
def test_errors_are_told_apart(status, body, kind):
    assert classify(status, body) == kind


def test_a_quote_holds_no_key_and_no_terminal_codes():
    said = quote("bad key hunter2: sk-proj-ab***cd\n\x1b[2J", "hunter2")
    assert said == "bad key [key]: [key] [2J"
