"""The gateway's reading of replies that are written out event by event."""

import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from plasticity.errors import StoppedError
from tests.agents.programs import Played

ASK = "ask(stream=True); win()"


class Canned(ThreadingHTTPServer):
    """A reply is a whole body, or a list of events and pauses in seconds."""

    def __init__(self, *replies):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies = list(replies)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def base_url(self, provider):
        return f"http://127.0.0.1:{self.server_port}"

    def server_close(self):
        self.shutdown()
        super().server_close()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        reply = self.server.replies.pop(0)
        self.send_response_only(200)
        if isinstance(reply, dict):
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())
            return
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in reply:
            if isinstance(event, dict):
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
            else:
                time.sleep(event)


def message(stop="end_turn"):
    start = {"content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "a"}},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}},
    ]


def chunk(read, written, **choice):
    return {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": written}}


def failed(code, words="", **more):
    response = {"status": "failed", "error": {"code": code, "message": words}} | more
    return {"type": "response.failed", "response": response}


COUNTS = {"input_tokens": 10, "output_tokens": 5}
CREATED = {"type": "response.created", "response": {"error": None}}
ITEM = {"type": "message", "content": [{"text": "a"}]}
RESPONSE = [
    CREATED,
    {"type": "response.output_item.done", "item": ITEM},
    {"type": "response.completed", "response": {"usage": COUNTS}},
]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("plasticity.models.throttle.FIRST_WAIT_SECONDS", 0.001)


def tokens(played):
    return [c.usage and (c.usage.input, c.usage.output) for c in played.charges]


def test_a_stream_is_passed_on_as_it_comes(tmp_path):
    code = "r = post(stream=True); t = time.time(); r.read(); seen.append(time.time() - t); win()"
    *start, end = message()
    with Canned([*start, 1.5, end]) as server:
        assert Played(server, tmp_path, code).seen[0] > 0.5


def test_running_totals_are_billed_at_the_last(tmp_path):
    reply = [chunk(10, 5, delta={"content": "a"}), chunk(30, 15, finish_reason="stop")]
    with Canned(reply) as server:
        assert tokens(Played(server, tmp_path, ASK, "openai-chat")) == [(30, 15)]


def test_usage_that_comes_three_times_is_billed_once(tmp_path):
    *start, end = message()
    with Canned([*start, end, end, end]) as server:
        assert tokens(Played(server, tmp_path, ASK)) == [(10, 5)]


def test_a_rate_limit_inside_a_stream_is_retried_unseen_and_holds_nothing(tmp_path, caplog):
    limit = failed("rate_limit_exceeded", "Rate limit reached. Add a payment method in billing.")
    with Canned([CREATED, 0.1, limit], RESPONSE) as server:
        played = Played(server, tmp_path, ASK, "openai")
    assert tokens(played) == [(0, 0), (10, 5)]
    assert "HTTP 429" in caplog.text and "starting again" not in caplog.text
    assert played.seen[0][1].count("response.created") == 1


def test_an_overload_before_any_output_is_billed_as_reported(tmp_path, caplog):
    overload = {"type": "error", "error": {"type": "overloaded_error"}}
    with Canned([message()[0], 0.1, overload], message()) as server:
        assert tokens(Played(server, tmp_path, ASK)) == [(10, 1), (10, 5)]
    assert "starting again" not in caplog.text


@pytest.mark.parametrize(("report", "billed"), [({"usage": COUNTS}, (10, 5)), ({}, None)])
def test_a_failure_after_output_is_never_free(report, billed, tmp_path):
    with Canned([*RESPONSE[:2], failed("server_error", **report)], RESPONSE) as server:
        assert Counter(tokens(Played(server, tmp_path, ASK, "openai"))) == Counter(
            [billed, (10, 5)]
        )


@pytest.mark.parametrize("code", ["context_length_exceeded", "invalid_image"])
def test_a_lasting_error_reaches_the_program_as_the_event_that_it_was(code, tmp_path):
    with Canned([CREATED, failed(code)]) as server:
        played = Played(server, tmp_path, ASK, "openai")
    [[status, text]] = played.seen
    assert (status, json.loads(text.removeprefix("data:"))) == (200, failed(code))
    assert tokens(played) == [(0, 0)]


def test_an_errors_own_status_tells_spent_credit(tmp_path):
    with Canned([{"error": {"code": 402}}]) as server, pytest.raises(StoppedError, match="spent"):
        Played(server, tmp_path, ASK, "openrouter")


@pytest.mark.parametrize("sign", [{"error": {"code": 502}}, {"finish_reason": "abort"}])
def test_a_choice_that_the_provider_broke_off_is_no_reply(sign, tmp_path):
    broken = chunk(10, 2, message={"content": "ha"}, **sign)
    with Canned(broken, chunk(10, 5, message={"content": "whole"})) as server:
        played = Played(server, tmp_path, "ask(); win()", "openrouter")
    assert [turn.text for turn in played.turns] == ["whole"]
    assert tokens(played) == [(10, 2), (10, 5)]


@pytest.mark.parametrize(("own_key", "usd"), [(False, 0.25), (True, 5.25)])
def test_openrouters_bill_includes_that_of_a_key_that_the_user_brought(own_key, usd, tmp_path):
    reply = chunk(10, 5, message={"content": "a"})
    details = {"upstream_inference_cost": 5}
    reply["usage"] |= {"cost": 0.25, "is_byok": own_key, "cost_details": details}
    with Canned(reply) as server:
        (charge,) = Played(server, tmp_path, "ask(); win()", "openrouter").charges
    assert charge.reported_usd == usd


def test_a_reply_that_fills_the_window_was_cut_off(tmp_path):
    with Canned(message("model_context_window_exceeded")) as server:
        assert Played(server, tmp_path, ASK).turns[0].stop == "length"


@pytest.mark.parametrize("then", ["raise", "time.sleep(60)"])
def test_a_program_that_dies_or_waits_too_long_after_a_cut_plays_again(then, tmp_path, monkeypatch):
    monkeypatch.setattr("plasticity.agents.programs.conversation.START_SECONDS", 0)
    code = f"try: ask(stream=True)\nexcept Exception: {then}\nwin()"
    with Canned(message()[:2], message()) as server:
        played = Played(server, tmp_path, code, task={"tool_seconds": 1.5})
    assert (played.episode.score, played.episode.forfeit) == (100, None)
    assert set(tokens(played)) == {None, (10, 5)}
