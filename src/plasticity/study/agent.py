"""Who plays, and how it learns."""

from typing import Annotated, Any, Literal

from pydantic import JsonValue, model_validator

from plasticity.study.model import ACCESS, Effort, ModelSpec, NameOrTable
from plasticity.study.settings import Dollars, Rounds, Settings, UserPath

NO_LEARNING: dict[str, Any] = {
    "learner": "reflect",
    "learner_options": {},
    "reflection_model": None,
    "gate": "valid",
}
"""The keys that bear on learning and not on play, at their defaults: for a study of no rounds."""


class Prompts(Settings):
    """Jinja templates that replace the built-in ones."""

    act: UserPath | None = None
    reflect: UserPath | None = None


class AgentSpec(ModelSpec):
    """One `[[agent]]` table."""

    harness: Literal["builtin", "chat", "claude-code", "codex", "command"] = "builtin"
    learner: str = "reflect"
    """A built-in one, or `FILE.py:CLASS`."""
    learner_options: dict[str, JsonValue] = {}
    reflection_model: Annotated[ModelSpec | None, NameOrTable] = None
    """Another model to do the learning: a table, or only its name."""
    reflection_effort: Effort | None = None
    feedback: Literal["full", "outcomes", "none"] = "full"
    autoload: bool = False
    """True by default for learners other than `reflect`, whose notes nothing points to."""
    gate: Literal["valid", "plays", "improves"] = "valid"
    inventory: UserPath | None = None
    """A folder that checkpoint 0 starts from."""
    parent: UserPath | None = None
    """A checkpoint of another run to go on from, with the curve and the cost that led to it."""
    rounds: Rounds | None = None
    """Its own, in place of the study's."""
    budget_usd: Dollars | None = None
    """Its own cap, within the study's."""
    prompts: Prompts = Prompts()
    binary: UserPath | None = None
    command: list[str] | None = None
    mounts: list[UserPath] = []
    """Read-only folders that `command` needs."""

    @model_validator(mode="before")
    @classmethod
    def _load_what_learners_write(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("learner", "reflect") != "reflect":
            return {"autoload": True} | data
        return data

    @property
    def learning_model(self) -> ModelSpec:
        """What a learner calls."""
        given = self.reflection_model
        if given is None:
            own = {key: getattr(self, key) for key in ModelSpec.model_fields}
            # A limit that suits a one-word answer would cut off every lesson.
            own |= {"effort": self.reflection_effort or self.effort, "max_output_tokens": None}
            return ModelSpec.model_construct(**own)
        values: dict[str, Any] = {"name": f"{self.name} reflection"}
        values["effort"] = given.effort or self.reflection_effort
        # The agent's key and headers go to no address but its own.
        if not given.base_url and given.model.partition("/")[0] == self.model.partition("/")[0]:
            values |= {key: getattr(given, key) or getattr(self, key) for key in ACCESS}
            if given.model == self.model:
                values["price"] = given.price or self.price
        return given.model_copy(update=values)
