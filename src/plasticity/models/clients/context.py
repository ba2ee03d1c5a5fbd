"""A chat's messages in the provider's own form, cut down when they outgrow the context window."""

from dataclasses import dataclass, replace

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)

from plasticity.models.contract import WholePrompt
from plasticity.models.meter import BYTES_A_TOKEN
from plasticity.store.records import Transcript, Turn

FRAMING_TOKENS = 1_000
"""Room for what a provider adds: role markers, and its own instructions on tools."""
SHORTEST_TEXT = 1_000


@dataclass
class ContextWindow:
    """Replies go back as they came, with their signatures and opaque fields."""

    tool_bytes: int
    flags_errors: bool
    """Whether the provider can mark a result as an error without rewriting its text."""

    def __post_init__(self) -> None:
        self._replies: list[ModelResponse] = []
        self._counted = 0
        self._dropped = 0
        self._dropped_examples = 0
        self._shortened: dict[int, int] = {}
        """The most characters of each text, by turn. The prompt is turn -1."""

    @property
    def left_out(self) -> int:
        """How many turns and examples are dropped or shortened."""
        return len(self._shortened.keys() | range(self._dropped)) + self._dropped_examples

    def add(self, reply: ModelResponse, tokens: int) -> None:
        """Keep a reply, and the provider's count of all tokens up to its end (0 if unknown)."""
        said = [p for p in reply.parts if not isinstance(p, TextPart) or p.content.strip()]
        reply = replace(reply, parts=said)  # a blank block is refused, also through a router
        if not reply.text and not reply.tool_calls:
            # Providers reject a turn that is empty, or holds only reasoning.
            reply = replace(reply, parts=[*reply.parts, TextPart("(no reply)")])
        self._replies.append(reply)
        self._counted = tokens

    def messages(self, transcript: Transcript) -> list[ModelMessage]:
        prompt = self._cut(transcript.prompt, -1)
        if self._dropped:
            prompt += f"\n\n[Your first {self._dropped} turns are left out to fit the context.]"
        system = [SystemPromptPart(transcript.system)] if transcript.system.strip() else []
        messages: list[ModelMessage] = []
        for example in transcript.examples[self._dropped_examples :]:
            messages.append(ModelRequest([*system, UserPromptPart(example.prompt)]))
            messages.append(ModelResponse([TextPart(example.reply)]))
            system = []
        messages.append(ModelRequest([*system, UserPromptPart(prompt)]))
        for index in range(self._dropped, len(transcript.turns)):
            messages += [self._replies[index], self._answer(transcript.turns[index], index)]
        return messages

    def most_tokens(self, transcript: Transcript) -> int:
        """A bound on the next request's input. No token is shorter than a byte."""
        if self._counted:
            return self._counted + _size(_answered(transcript.turns[-1])) + FRAMING_TOKENS
        texts = [transcript.system, transcript.prompt]
        texts += [text for each in transcript.examples for text in (each.prompt, each.reply)]
        return _size(texts) + self.bytes_of_turns(transcript) + self.tool_bytes + FRAMING_TOKENS

    def likely_tokens(self, transcript: Transcript) -> int:
        """An estimate of the next request's input, less the turns and examples that are dropped."""
        examples = transcript.examples[self._dropped_examples :]
        texts = [transcript.system, transcript.prompt, *(e.prompt + e.reply for e in examples)]
        return (_size(texts) + self.bytes_of_turns(transcript)) // BYTES_A_TOKEN

    def bytes_of_turns(self, transcript: Transcript) -> int:
        return sum(_size(_written(t) + _answered(t)) for t in transcript.turns[self._dropped :])

    def shrink(self, transcript: Transcript) -> bool:
        """Leave out more, or return False if nothing more can go.

        The older half of the turns goes at once, so that the cache is seldom broken. When one
        turn remains its results are halved, then it goes too. The examples go next, by halves,
        and last the prompt is halved.
        """
        last = len(transcript.turns) - 1
        kept = last + 1 - self._dropped
        if kept > 1:
            self._dropped += kept // 2
        elif not kept and (examples := len(transcript.examples) - self._dropped_examples):
            self._dropped_examples += (examples + 1) // 2
        elif not kept:
            return not isinstance(transcript, WholePrompt) and self._halve([transcript.prompt], -1)
        elif not self._halve(_answered(transcript.turns[last]), last):
            self._dropped += 1
        return True

    def _halve(self, texts: list[str], index: int) -> bool:
        half = self._shortened.get(index, max(map(len, texts))) // 2
        if half >= SHORTEST_TEXT:
            self._shortened[index] = half
        return half >= SHORTEST_TEXT

    def _cut(self, text: str, index: int) -> str:
        most = self._shortened.get(index, len(text))
        if len(text) > most:
            gap = f"\n[{len(text) - most:,} characters left out to fit the context]\n"
            text = text[: most // 2] + gap + text[-most // 2 :]
        return text.encode(errors="replace").decode()  # a lone surrogate cannot be sent

    def _answer(self, turn: Turn, index: int) -> ModelRequest:
        note = self._cut(turn.note, index)
        if not turn.calls:
            return ModelRequest([UserPromptPart(note or "Continue.")])
        results = [self._cut(call.result, index) or "(no output)" for call in turn.calls]
        if note:  # as a user's message, it would make many models discard their reasoning so far
            results[-1] += f"\n\n{note}"
        return ModelRequest(
            [
                ToolReturnPart(
                    call.name,
                    result,
                    call.id,
                    outcome="failed" if call.error and self.flags_errors else "success",
                )
                for call, result in zip(turn.calls, results, strict=True)
            ]
        )


def _written(turn: Turn) -> list[str]:
    """The texts that the model wrote in a turn."""
    return [turn.text, turn.reasoning, *(f"{c.name} {c.arguments}" for c in turn.calls)]


def _answered(turn: Turn) -> list[str]:
    return [turn.note, *(call.result for call in turn.calls)]


def _size(texts: list[str]) -> int:
    markers = 50  # for each message: its role, and a call's id
    return sum(len(text.encode(errors="replace")) + markers for text in texts)
