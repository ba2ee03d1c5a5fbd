"""OpenAI's Embeddings API. Texts that share words get vectors that are alike."""

import base64
import math
import re
import struct
import zlib

from tests.support.wire.neutral import require, require_known


def embeddings(body):
    require_known(body, "model input dimensions encoding_format user", "Unknown parameter: '{}'.")
    require(body.get("model") and body.get("input"), "Both 'model' and 'input' are required.")
    given = body["input"]
    one = isinstance(given, str) or isinstance(given[0], int)
    texts = [str(text) for text in ([given] if one else given)]
    vectors = [vector(text, body.get("dimensions") or 1536) for text in texts]
    if body.get("encoding_format") == "base64":
        vectors = [base64.b64encode(struct.pack(f"<{len(v)}f", *v)).decode() for v in vectors]
    tokens = sum(len(text) // 4 + 1 for text in texts)
    return {
        "object": "list",
        "model": body["model"],
        "data": [
            {"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(vectors)
        ],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


def vector(text, size):
    counts = [0] * size
    for word in re.findall(r"\w+", text.lower()) or [""]:
        counts[zlib.crc32(word.encode()) % size] += 1
    length = math.hypot(*counts)
    return [count / length for count in counts]
