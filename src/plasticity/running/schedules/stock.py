"""How many games a task can deal before it repeats one."""

from contextlib import suppress
from dataclasses import dataclass, field

from plasticity.episodes.task_errors import task_code
from plasticity.errors import InputError
from plasticity.store.design import Design
from plasticity.study import SPLITS, Split, Study
from plasticity.tasks.contract import Task
from plasticity.tasks.pool import Pooled

SHORT_CURVE = 3
MOST_GAMES = 10_000
"""Of one split in one lineage, where a precision is asked for."""
MORE_GAMES = 4
"""Otherwise, so many times those of an even schedule."""


@dataclass
class Stock:
    design: Design
    tasks: dict[str, Task]
    checked: bool = True
    """Whether to ask a task that makes its own cases, which can take seconds."""
    _sizes: dict[tuple[str, Split], int] = field(default_factory=dict)

    def size(self, task: str, split: Split) -> int:
        if (task, split) not in self._sizes:
            self._sizes[task, split] = self._find(task, split)
        return self._sizes[task, split]

    def most_rounds(self, agent: str, task: str) -> int:
        """With none that could only train on old cases, beyond those that a short curve needs."""
        lasting = self.size(task, "train") // self.design.manifest.tasks[task].limits.games["train"]
        return min(self.design.most_rounds(agent), max(SHORT_CURVE, lasting))

    def spare(self, task: str, split: Split, have: list[int]) -> list[int]:
        """For each checkpoint, the games that could be added to it alone."""
        size = self.size(task, split)
        if self.design.repeats(split):
            return [max(0, size - count) for count in have]
        # Agents decide at the same moment, so each may take only its part of what is left.
        free = max(0, size - self.design.dealt(task, split)) // len(
            self.design.manifest.study.agents
        )
        dealt = (len(self.design.serials(task, t, split)) for t in range(len(have)))
        return [free + others - own for others, own in zip(dealt, have, strict=True)]

    def _find(self, name: str, split: Split) -> int:
        task, manifest = self.tasks[name], self.design.manifest
        study, limits = manifest.study, manifest.tasks[name].limits
        rounds = max(self.design.most_rounds(agent.name) for agent in study.agents)
        each = limits.games.get(split, 0)
        if split == "id":
            each = max(each, task.limits.games.get(split, 0))
            rounds = max(rounds, Study.model_fields["rounds"].default)
        wanted = (rounds + 1) * each
        if split == "id":
            wanted = max(MORE_GAMES * wanted, MOST_GAMES if study.precision else 0)
        if isinstance(task, Pooled):
            return min(wanted, len(task.pool.splits(study.seed)[split]))
        while wanted and self.checked:
            with suppress(InputError), task_code():
                task.prepare(study.seed, dict.fromkeys(SPLITS, 0) | {split: wanted})
                break
            wanted //= 2
        return wanted
