"""What each reference agent replies, in a game and in reflection."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from plasticity.agents.reference.scripts.inventory import TOOL
from plasticity.store.records import ToolCall, Transcript, Turn

# The code for the Python tool has no import, so that it also runs under `imports = false`.
_LOOK = """\
state = game.get_state()
is_hex = "board" in state and state.get("you") in ("red", "blue")
"""
_OPEN_INVENTORY = f"""\
if is_hex:
    try:
        load_python("inventory/{TOOL}")
    except FileNotFoundError:
        pass
"""
_FIND_POLICY = """\
policy = globals().get("choose_move") if is_hex else None
"""
_NO_POLICY = """\
policy = None
"""
_PLAY = """\
for step in range(1000):
    legal = game.get_legal_actions()
    seed = int.from_bytes(repr(state).encode(), "big") % 1000003 + step
    guess = legal[seed % len(legal)] if legal else ""
    game.submit_action(policy and policy(state["board"], state["you"]) or guess)
    state = game.get_state()
    if state["done"] or not legal:
        break
"""
_UNAIDED_TRIES = 2


@dataclass(frozen=True)
class Behaviour:
    opens_inventory: bool
    program: str | None
    """The module of `scripts` that edits the inventory, if any does."""

    def act(self, transcript: Transcript) -> Turn:
        """Play the whole game in one call. If that fails, go on unaided, and then give up."""
        if not transcript.turns:
            opening = _OPEN_INVENTORY if self.opens_inventory else ""
            return _call(transcript, "python", code=_LOOK + opening + _FIND_POLICY + _PLAY)
        if len(transcript.turns) <= _UNAIDED_TRIES:
            return _call(transcript, "python", code=_LOOK + _NO_POLICY + _PLAY)
        return Turn(text="I cannot finish this game.", stop="refusal")

    def reflect(self, transcript: Transcript) -> Turn:
        """Run the program, and give what it printed as the account of the edit."""
        if self.program is None:
            return Turn(text="I never edit the inventory.")
        if not transcript.turns:
            return _call(transcript, "bash", command=_command(self.program))
        return Turn(text=transcript.turns[0].calls[0].result.strip())


BEHAVIOURS = {
    "learner": Behaviour(opens_inventory=True, program="fit"),
    "static": Behaviour(opens_inventory=True, program=None),
    "forgetful": Behaviour(opens_inventory=False, program="fit"),
    "memoriser": Behaviour(opens_inventory=True, program="memorise"),
}


def _call(transcript: Transcript, tool: str, **arguments: str) -> Turn:
    call = ToolCall(id=f"call-{len(transcript.turns)}", name=tool, arguments=dict(arguments))
    return Turn(calls=[call])


@cache
def _command(program: str) -> str:
    """A shell command that writes a program and its modules to scratch, and runs it."""
    folder = files("plasticity.agents.reference.scripts")
    writes = [
        f"cat > scratch/{name} <<'END'\n{(folder / name).read_text(encoding='utf-8')}END\n"
        for name in ("policy.py", "games.py", "inventory.py", f"{program}.py")
    ]
    return "".join(writes) + f"python3 -m scratch.{program}"
