"""Tells a model that has nothing to say from a provider that lost its reply."""

import logging
import math
import os
from dataclasses import dataclass

from plasticity import clock
from plasticity.models.errors import CallError
from plasticity.models.requests import Outgoing, may_end_in_silence
from plasticity.store.records import Turn

MOST_TRIES = 6
TRIES_AFTER_A_TOOL = 3
TRIES_ONCE_KNOWN = 2
"""After a tool result, once the model is known to end its turns with an empty reply."""
ACCEPT = "PLASTICITY_ACCEPT_EMPTY"

log = logging.getLogger(__name__)


@dataclass
class EmptyTries:
    """The empty replies that one call has had so far."""

    count: int = 0
    since: float = math.inf


class EmptyReplies:
    """What is known of one endpoint's empty replies."""

    def __init__(self) -> None:
        self._last_answered = -math.inf
        """When the latest request to get a real reply was sent."""
        self._silent_accounts: set[str] = set()
        self._ends_turns_empty = False

    def answered(self, account: str, sent: float) -> None:
        self._last_answered = max(self._last_answered, sent)
        self._silent_accounts.discard(account)

    def require_genuine(
        self, request: Outgoing, turn: Turn, account: str, tries: EmptyTries, passed_on: bool
    ) -> None:
        """Raise, unless this empty reply stands as the model's turn.

        `passed_on` says that a program has had the start of it, which cannot be taken back.
        """
        # Once in a row: a model that has been told to go on has no more reason to be silent.
        natural = may_end_in_silence(request.fields) and account not in self._silent_accounts
        # Other models count the token that ends their turn.
        ran = turn.usage.output or (natural and turn.usage.input and "gemini" in request.model)
        if not ran:
            raise CallError("outage", "the reply was empty")
        tries.count, tries.since = tries.count + 1, min(tries.since, clock.now())
        after_a_tool = (
            1 if passed_on else TRIES_ONCE_KNOWN if self._ends_turns_empty else TRIES_AFTER_A_TOOL
        )
        if tries.count < (after_a_tool if natural else MOST_TRIES):
            raise CallError("outage", "the reply was empty")
        if natural:
            self._ends_turns_empty = True
        elif self._last_answered > tries.since or os.environ.get(ACCEPT) == "1":
            said = "%s: one request got %d empty replies, and the last counts as the model's turn"
            log.warning(said, request.model, tries.count)
        else:
            raise CallError(
                "silent",
                f"{tries.count} replies in a row were empty, though their tokens were billed; "
                "check the server and its chat template, and run the same command. If the model "
                f"itself answers with nothing, set {ACCEPT}=1",
            )
        self._silent_accounts.add(account)
