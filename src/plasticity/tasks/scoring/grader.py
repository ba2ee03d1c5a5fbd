"""Calls to a scorer's model. Each is metered, and its reply stored so as not to pay twice."""

import asyncio
from collections import defaultdict
from pathlib import Path

from plasticity.errors import InputError
from plasticity.models.clients.hosted import HostedModel
from plasticity.models.contract import WholePrompt
from plasticity.models.errors import ContextFullError
from plasticity.models.judges import as_judge, consult, verdict_in
from plasticity.models.meter import Meter
from plasticity.store import files
from plasticity.store.records import Account, Record
from plasticity.study import ModelSpec
from plasticity.tasks.scoring.contract import NoVerdictError, Shape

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
        self.by_user: set[str] = set()
        """The accounts of the games on which the user's verdict stood in for the model's."""
        self._model = HostedModel(self.spec, meter, concurrency)
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def ask(
        self, account: Account, payer: str, system: str, prompt: str, shape: type[Shape]
    ) -> Shape:
        """With `account` and `payer` bound, this is `Ask`. Replies are reused within a payer."""
        path = self.folder / f"{self._name(payer, system, prompt)}.json"
        async with self._asking[path.stem]:
            if path.exists():
                stored = Graded.model_validate_json(path.read_bytes())
                if verdict := verdict_in(stored.reply, shape):
                    return verdict
            # What the user grades is free, so it serves every payer.
            own = self.folder / f"{self._name('', system, prompt)}.verdict.txt"
            if verdict := _users_verdict(own, shape):
                self.by_user.add(account.id)
                return verdict
            question = WholePrompt(system=system, prompt=prompt)
            try:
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
                problem = (
                    f"the judge {self.spec.model} gave no verdict in {TRIES} tries; its last reply "
                    f"{cause.get(turn.stop, 'was')}: {turn.text!r:.300}"
                )
            except ContextFullError as error:
                problem = f"the judge cannot read the whole of a game: {error}"
        raise NoVerdictError(problem, f"{system}\n\n{prompt}\n", own)

    def _name(self, payer: str, system: str, prompt: str) -> str:
        return files.digest({repr([self.spec.name, self.spec.model, payer, system, prompt]): b""})

    async def close(self) -> None:
        await self._model.close()


def _users_verdict(path: Path, shape: type[Shape]) -> Shape | None:
    if not path.exists():
        return None
    if verdict := verdict_in(path.read_text(encoding="utf-8-sig", errors="replace"), shape):
        return verdict
    keys = " and ".join(shape.model_fields)
    raise InputError(f"{path}: it must hold, in UTF-8, a JSON object with a valid {keys}")
