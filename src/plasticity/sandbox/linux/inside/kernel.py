"""System calls that Python does not wrap, and the parts from which seccomp filters are made."""

import _ctypes
import os
import sys

MACHINES = ("x86_64", "aarch64")
"""A system call is given as a pair: its number on each of these."""
AUDIT_ARCH = (0xC000003E, 0xC00000B7)
SECCOMP = (317, 277)
SOCKET = (41, 198)
ABSENT = 0xFFFF
"""The number of a call that a machine does not have."""
CHOWN = [(92, ABSENT), (93, 55), (94, ABSENT), (260, 54)]
FALLOCATE = (285, 47)

Call = tuple[int, int]
Steps = list[tuple[int, int, int, int]]
"""Each is: code, steps to skip if true, steps to skip if false, operand."""

LOAD, MASK, EQUAL, AT_LEAST, HAS_BITS, RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
ALLOW: Steps = [(RETURN, 0, 0, 0x7FFF0000)]
END_CALLER: Steps = [(RETURN, 0, 0, 0x80000000)]
NOTIFY: Steps = [(RETURN, 0, 0, 0x7FC00000)]


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO


def libc(name: str, *arguments: int | bytes | None) -> int:
    function = _Function(_ctypes.dlsym(_ctypes.dlopen(None), name))  # type: ignore[arg-type]
    result: int = function(*arguments, None, None, None)
    if result < 0:
        error = _ctypes.get_errno()
        raise OSError(error, f"{name} {arguments[0]!r}: {os.strerror(error)}")
    return result


def number(call: Call) -> int:
    return call[MACHINES.index(os.uname().machine)]


def fail(error: int) -> Steps:
    return [(RETURN, 0, 0, 0x50000 | error)]


UNIMPLEMENTED = fail(38)


def on(calls: "list[Call]", steps: Steps) -> Steps:
    """`steps` must end in a verdict."""
    count = len(calls)
    tests = [
        (EQUAL, count - 1 - place, len(steps) * (place == count - 1), number(call))
        for place, call in enumerate(calls)
    ]
    return tests + steps


def when(argument: int, test: int, value: int, steps: Steps, mask: int = 0xFFFFFFFF) -> Steps:
    """Tests the low half of an argument. `steps` must end in a verdict."""
    load = [(LOAD, 0, 0, 16 + 8 * argument), (MASK, 0, 0, mask)]
    return [*load, (test, 0, len(steps), value), *steps]


def assemble(rules: Steps, first_unknown: int = 0x40000000) -> bytes:
    """What no rule decides is allowed, except for another architecture's calls and x32's."""
    steps = [(LOAD, 0, 0, 4), (EQUAL, 1, 0, number(AUDIT_ARCH)), *UNIMPLEMENTED]
    steps += [(LOAD, 0, 0, 0), (AT_LEAST, 0, 1, first_unknown), *UNIMPLEMENTED]
    return b"".join(
        (code | true << 16 | false << 24 | operand << 32).to_bytes(8, sys.byteorder)
        for code, true, false, operand in [*steps, *rules, *ALLOW]
    )


def install(program: bytes, flags: int = 0) -> int:
    address = id(program) + bytes.__basicsize__ - 1  # Where CPython keeps the bytes.
    header = (len(program) // 8).to_bytes(8, sys.byteorder) + address.to_bytes(8, sys.byteorder)
    return libc("syscall", number(SECCOMP), 1, flags, header)
