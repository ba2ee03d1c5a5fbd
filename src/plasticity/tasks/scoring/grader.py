"""A scorer's model: metered, and asked nothing twice."""

import asyncio
from collections import defaultdict
from pathlib import Path

from plasticity.errors import StoppedError
from plasticity.models.clients.hosted import HostedModel
from plasticity.models.judges import as_judge, consult, verdict_in
from plasticity.models.meter import Meter
from plasticity.store import files
from plasticity.store.records import Account, Record, Transcript
from plasticity.study import ModelSpec
from plasticity.tasks.scoring.contract import Shape

TRIES = 3


class Graded(Record):
    """A reply that could be read, as the model wrote it."""

    model: str
    account: str
    reply: str


class Grader:
    """Building one checks the model's key and price, and makes no call."""

    def __init__(
        self, spec: ModelSpec, task: str, folder: Path, meter: Meter, concurrency: int
    ) -> None:
        self.spec = as_judge(spec, f"{task} judge")
        self.folder = folder
        self._model = HostedModel(self.spec, meter, concurrency)
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def ask(
        self, account: Account, payer: str, system: str, prompt: str, shape: type[Shape]
    ) -> Shape:
        """`Ask`, once the first two are given. Only one payer's questions share their replies."""
        name = files.digest({repr([self.spec.name, self.spec.model, payer, system, prompt]): b""})
        path = self.folder / f"{name}.json"
        async with self._asking[name]:
            if path.exists():
                stored = Graded.model_validate_json(path.read_bytes())
                if verdict := verdict_in(stored.reply, shape):
                    return verdict
            question = Transcript(system=system, prompt=prompt)
            for tried in range(TRIES):
                turn = await consult(
                    self._model, self.spec.effort, account, question, shape, tried > 0
                )
                # A reply that was cut off may end in a verdict that it was only quoting.
                if turn.stop == "end" and (verdict := verdict_in(turn.text, shape)):
                    graded = Graded(model=self.spec.model, account=account.id, reply=turn.text)
                    await asyncio.shield(
                        asyncio.to_thread(files.write_file, path, files.dump(graded))
                    )
                    return verdict
        cause = {"length": "ran past max_output_tokens", "refusal": "was a refusal"}
        raise StoppedError(
            f"the judge {self.spec.model} gave no verdict in {TRIES} tries; its last reply "
            f"{cause.get(turn.stop, 'was')}: {turn.text!r:.300}. The game is kept, and is graded "
            "when the run goes on"
        )

    async def close(self) -> None:
        await self._model.close()
