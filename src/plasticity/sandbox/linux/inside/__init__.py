"""The program that runs inside a sandbox, and what it agrees on with the host.

It starts once a game, so it imports C modules such as `_socket` and `_json` directly: their
Python wrappers would double the time. It imports nothing of ours from outside this folder.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MEMORY_BYTES = 2 << 30
"""For all of a sandbox's processes together."""
FILE_BYTES = 256 << 20
DISK_BYTES = 512 << 20
"""For each of the working folder, /tmp and /dev/shm."""
MAX_FILES = 50_000
MAX_PROCESSES = 256
"""Threads count too."""
OUTPUT_CHARACTERS = 20_000
SUCCEEDED, FAILED, KILLED, MAYBE_KILLED, BROKEN = b"0", b"1", b"2", b"3", b"4"
"""The first byte of a call's reply. The last three are a SIGKILL from outside, one that the agent
may have sent itself, and the end of the supervisor."""
RUN = "/run/plasticity"
SERVICE = f"{RUN}/service"
GATEWAY_PORT = 8642
"""Under Landlock, these two addresses are only names, which the broker knows."""
CONTAINER = "/container"
"""Where the supervisor finds a container's root, before it enters."""
RUNTIME = "/.plasticity"
"""Our own programs, within a container."""
CHANGES = f"{RUNTIME}/changes"


def frame(payload: bytes) -> bytes:
    return len(payload).to_bytes(4) + payload


def read_frame(read: "Callable[[int], bytes]", limit: int = 1 << 32) -> bytes:
    def exactly(size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if size > limit or not (more := read(size - len(data))):
                raise EOFError
            data += more
        return bytes(data)

    return exactly(int.from_bytes(exactly(4)))


def extend_path() -> None:
    """After the standard library, so that a file called `random.py` breaks nothing."""
    workspace = os.environ["PLASTICITY_WORKSPACE"]
    sys.path += [f"{workspace}/inventory", workspace]
    if packages := os.environ.get("PLASTICITY_PACKAGES"):
        import site

        site.addsitedir(packages)
