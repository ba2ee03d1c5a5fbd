"""Google's generateContent API."""

import json

from tests.support.wire.neutral import (
    Message,
    RejectedError,
    halves,
    require,
    require_known,
    sign,
    text_of,
)

PARAMETERS = """cachedContent contents generationConfig labels model safetySettings serviceTier
store systemInstruction toolConfig tools"""
STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    429: "RESOURCE_EXHAUSTED",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


class Google:
    base = ""
    route = "/v1beta/models/{model}:{method:generateContent|streamGenerateContent}"
    last_line = b""

    def key(self, headers):
        return headers.get("x-goog-api-key")

    def refusal(self, kind, model):
        bad_key = "API key not valid. Please pass a valid API key."
        full = "The input token count (1200293) exceeds the maximum number of tokens allowed."
        return {
            "key": RejectedError(bad_key, 400, "API_KEY_INVALID"),
            "model": RejectedError(f"models/{model} is not found for API version v1beta.", 404),
            "overflow": RejectedError(full),
            "credit": RejectedError("Your prepayment credits are depleted.", 429),
        }[kind]

    def error(self, error):
        status = STATUSES.get(error.status, "INTERNAL")
        body = {"code": error.status, "message": error.message, "status": status}
        if error.code:
            info = "type.googleapis.com/google.rpc.ErrorInfo"
            body["details"] = [{"@type": info, "reason": error.code, "domain": "googleapis.com"}]
        if error.retry_after:
            info = "type.googleapis.com/google.rpc.RetryInfo"
            body["details"] = [{"@type": info, "retryDelay": f"{error.retry_after:g}s"}]
        return {"error": body}

    error_event = error

    def check(self, body, headers):
        unknown = 'Invalid JSON payload received. Unknown name "{}": Cannot find field.'
        require_known(body, PARAMETERS, unknown)
        require(body.get("contents"), "GenerateContentRequest.contents: contents is not specified")
        thinking = body.get("generationConfig", {}).get("thinkingConfig", {})
        names = {name.replace("_", "").lower() for name in thinking}
        require(
            not names >= {"thinkingbudget", "thinkinglevel"},
            "You can only set only one of thinking budget and thinking level.",
        )
        check_contents(body["contents"])

    def messages(self, body):
        found = [Message("system", text_of(body.get("systemInstruction", {}).get("parts")))]
        for content in body["contents"]:
            parts = content["parts"]
            for result in of(parts, "functionResponse"):
                found.append(Message("tool", "\n".join(map(str, result["response"].values()))))
            said = text_of([part for part in parts if not part.get("thought")])
            if content.get("role") == "model":
                calls = "".join(json.dumps(call.get("args")) for call in of(parts, "functionCall"))
                found.append(Message("assistant", said + calls))
            elif said:
                found.append(Message("user", said))
        return found

    def tools(self, body):
        groups = of(body.get("tools", []), "functionDeclarations")
        return [tool["name"] for group in groups for tool in group]

    def caching(self, body):
        return "automatic"

    def empty(self, answer):
        return self.whole(answer) | {"candidates": []}

    def whole(self, answer):
        reply, usage = answer.reply, answer.usage
        stops = {"end": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}
        finish = stops.get(reply.stop, reply.stop)
        parts = [{"text": reply.text}] if reply.text else []
        if any(isinstance(call.arguments, str) for call in reply.calls):
            finish = "MALFORMED_FUNCTION_CALL"
        elif reply.calls:
            calls = [{"functionCall": {"name": c.name, "args": c.arguments}} for c in reply.calls]
            calls[0]["thoughtSignature"] = sign(reply.calls[0].name)
            parts += calls
        content = {"role": "model", "parts": parts}
        more = {"continuationToken": sign("more")} if finish == "CONTINUATION" else {}
        return {
            "responseId": answer.id("r"),
            "modelVersion": answer.model,
            "candidates": [{"index": 0, "content": content, "finishReason": finish} | more],
            # Unlike the others, Google counts thoughts apart from the rest of the output.
            "usageMetadata": {
                "promptTokenCount": usage.input,
                "cachedContentTokenCount": usage.cache_read,
                "candidatesTokenCount": usage.output - usage.reasoning,
                "thoughtsTokenCount": usage.reasoning,
                "totalTokenCount": usage.input + usage.output,
            },
        }

    def events(self, whole):
        so_far = {"promptTokenCount": whole["usageMetadata"]["promptTokenCount"]}
        for candidate in whole["candidates"]:
            parts = candidate["content"]["parts"]
            for piece in halves(text_of(parts)):
                content = {"role": "model", "parts": [{"text": piece}]}
                yield whole | {"candidates": [{"content": content}], "usageMetadata": so_far}
            rest = [part for part in parts if "text" not in part] or [{"text": ""}]
            whole = whole | {
                "candidates": [candidate | {"content": {"role": "model", "parts": rest}}]
            }
        yield whole


def of(parts, name):
    return [part[name] for part in parts if name in part]


def check_contents(contents):
    unanswered = (
        "Please ensure that the number of function response parts is equal to the number of "
        "function call parts of the function call turn."
    )
    waiting = 0
    for content in contents:
        parts = content.get("parts")
        require(parts, "GenerateContentRequest.contents.parts: contents.parts must not be empty.")
        require(content.get("role", "user") in ("user", "model"), "Please use a valid role.")
        require(len(of(parts, "functionResponse")) == waiting, unanswered)
        calls = [part for part in parts if "functionCall" in part]
        waiting = len(calls)
        if calls:
            signature = calls[0].get("thoughtSignature")
            require(
                signature, "Function call is missing a thought_signature in functionCall parts."
            )
            # Google takes both alphabets of base64. It also has a stand-in signature, which is
            # refused here: a client that sends it has lost the real one.
            standard = signature.replace("-", "+").replace("_", "/")
            require(
                standard == sign(calls[0]["functionCall"]["name"]), "Corrupted thought signature."
            )
    require(not waiting, unanswered)
