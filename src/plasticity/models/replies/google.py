"""Replies of Google's Gemini API."""

import re

from plasticity.models.errors import CallError
from plasticity.models.replies.reader import Body, Reader, count, text_of, tool_call
from plasticity.store.records import Turn, Usage

_FILTERED = re.compile(r"SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR")
_MODELS_OWN_ERRORS = re.compile(r"MALFORMED|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS|LANGUAGE")


class GeminiReader(Reader):
    @property
    def _candidate(self) -> Body:
        candidate: Body = (self.whole.get("candidates") or [{}])[0]
        return candidate

    @property
    def _reason(self) -> str:
        return self._candidate.get("finishReason") or "no reason"

    def turn(self) -> Turn:
        parts = (self._candidate.get("content") or {}).get("parts") or []
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        turn = Turn(
            text=text_of([part for part in parts if not part.get("thought")]),
            reasoning=text_of([part for part in parts if part.get("thought")]),
            calls=[tool_call(call.get("id", ""), call["name"], call.get("args")) for call in calls],
            model=self.whole.get("modelVersion") or "",
            usage=self.usage(),
        )
        reason = self._reason
        if (self.whole.get("promptFeedback") or {}).get("blockReason") or _FILTERED.search(reason):
            turn.stop = "refusal"
        elif reason in ("MAX_TOKENS", "CONTINUATION"):
            turn.stop = "length"
        elif reason == "PUP_LIMITED_DISABLED":
            raise CallError("key", f"the provider has limited or disabled the account ({reason})")
        elif reason != "STOP" and not _MODELS_OWN_ERRORS.search(reason):
            raise CallError("outage", f"the reply was empty or unfinished ({reason})")
        return turn

    def is_empty(self, turn: Turn) -> bool:
        return super().is_empty(turn) and not _MODELS_OWN_ERRORS.search(self._reason)

    def why_refused(self) -> str:
        blocked = (self.whole.get("promptFeedback") or {}).get("blockReason")
        return f"blockReason: {blocked}" if blocked else f"finishReason: {self._reason}"

    def usage(self) -> Usage:
        counts = self.whole.get("usageMetadata") or {}
        read = count(counts, "promptTokenCount") + count(counts, "toolUsePromptTokenCount")
        thoughts = count(counts, "thoughtsTokenCount")
        output = count(counts, "candidatesTokenCount") + thoughts
        return Usage(
            input=read,
            output=max(output, count(counts, "totalTokenCount") - read),
            cache_read=count(counts, "cachedContentTokenCount"),
            reasoning=thoughts,
        )

    def normalised(self) -> Body:
        self._candidate.pop("continuationToken", None)  # or the SDK would ask for more by itself
        return self.whole
