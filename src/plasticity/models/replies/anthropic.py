"""Replies of Anthropic's Messages API."""

from plasticity.models.replies.reader import Body, Reader, check_stop, count, text_of, tool_call
from plasticity.store.records import Turn, Usage


class MessageReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._arguments: dict[int, str] = {}

    def feed(self, event: Body) -> None:
        match event.get("type"):
            case "message_start":
                self.whole = event["message"]
            case "content_block_start":
                self.whole["content"].append(event["content_block"])
                self.writing = True
            case "content_block_delta":
                index, delta = event["index"], event["delta"]
                block = self.whole["content"][index]
                for name in delta.keys() & {"text", "thinking", "signature"}:
                    block[name] = (block.get(name) or "") + delta[name]
                if piece := delta.get("partial_json"):
                    self._arguments[index] = self._arguments.get(index, "") + piece
            case "content_block_stop":
                self.actionable |= self.whole["content"][event["index"]]["type"] == "tool_use"
            case "message_delta":  # its counts are running totals
                given = (event.get("usage") or {}).items()
                counts = {name: n for name, n in given if n or (name, n) == ("output_tokens", 0)}
                self.whole |= event["delta"] | {"usage": (self.whole.get("usage") or {}) | counts}
                self.finished = self.finished or bool(self.whole.get("stop_reason"))

    def normalised(self) -> Body:
        for index, text in self._arguments.items():
            self.whole["content"][index]["input"] = tool_call("", "", text).arguments
        return self.whole

    def turn(self) -> Turn:
        check_stop(self.whole.get("stop_reason"))
        blocks = self.normalised().get("content") or []
        turn = Turn(
            text=text_of(blocks),
            reasoning="\n".join(block["thinking"] for block in blocks if block.get("thinking")),
            calls=[
                tool_call(block["id"], block["name"], block.get("input"))
                for block in blocks
                if block["type"] == "tool_use"
            ],
            model=self.whole.get("model") or "",
            usage=self.usage(),
        )
        if self.whole.get("stop_reason") == "refusal":
            turn.stop = "refusal"
        elif self.whole.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"):
            turn.stop = "length"
        return turn

    def holds_more(self) -> bool:
        return any(block["type"] != "text" for block in self.whole.get("content") or [])

    def why_refused(self) -> str:
        details = self.whole.get("stop_details")
        said = isinstance(details, dict) and (details.get("explanation") or details.get("category"))
        return str(said or "stop_reason: refusal")

    def usage(self) -> Usage:
        counts = self.whole.get("usage") or {}
        # The steps of a reply, where it lists them, can hold tokens that its totals leave out.
        steps = counts.get("iterations") or []

        def total(name: str) -> int:
            return max(count(counts, name), sum(count(step, name) for step in steps))

        for_an_hour = count(counts.get("cache_creation") or {}, "ephemeral_1h_input_tokens")
        read = total("cache_read_input_tokens")
        written = max(total("cache_creation_input_tokens"), for_an_hour)
        return Usage(
            input=total("input_tokens") + read + written,
            output=total("output_tokens"),
            cache_read=read,
            cache_write=written - for_an_hour,
            cache_write_1h=for_an_hour,
            reasoning=count(counts.get("output_tokens_details") or {}, "thinking_tokens"),
        )
