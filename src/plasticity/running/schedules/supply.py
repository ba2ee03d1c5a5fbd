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
class Supply:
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

    def runs_out(self, task: str) -> bool:
        """Whether the task itself limits the ID games, so that no setting would give more."""
        return self.size(task, "id") < self._wanted(task, "id")

    def _wanted(self, name: str, split: Split) -> int:
        manifest = self.design.manifest
        study, each = manifest.study, manifest.tasks[name].limits.games.get(split, 0)
        rounds = max(self.design.most_rounds(agent.name) for agent in study.agents)
        if split != "id":
            return (rounds + 1) * each
        each = max(each, self.tasks[name].limits.games.get(split, 0))
        rounds = max(rounds, int(Study.model_fields["rounds"].default))
        return max(MORE_GAMES * (rounds + 1) * each, MOST_GAMES if study.precision else 0)

    def _find(self, name: str, split: Split) -> int:
        task, seed = self.tasks[name], self.design.manifest.study.seed
        wanted = self._wanted(name, split)
        if isinstance(task, Pooled):
            return min(wanted, len(task.pool.splits(seed)[split]))
        while wanted and self.checked:
            with suppress(InputError), task_code():
                task.prepare(seed, dict.fromkeys(SPLITS, 0) | {split: wanted})
                break
            wanted //= 2
        return wanted
