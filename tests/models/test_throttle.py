import asyncio
import contextlib
import time

from plasticity.models.errors import CallError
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
