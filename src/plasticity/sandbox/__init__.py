"""Where agent code runs: no network, no host files, and bounded time, memory, disk and output."""

import sys
from typing import TYPE_CHECKING

from plasticity.errors import InputError
from plasticity.sandbox import cores
from plasticity.sandbox.contract import Collected, Container, Result, Sandbox, Service, Spec

if TYPE_CHECKING:
    from plasticity.sandbox.linux.sandbox import LinuxSandbox

__all__ = [
    "Collected",
    "Container",
    "Result",
    "Sandbox",
    "Service",
    "Spec",
    "cores",
    "open_sandbox",
    "require",
]


def require() -> str:
    """The name of the first back end that was seen to work, or `InputError` with the remedies."""
    if sys.platform != "linux":
        raise InputError(
            f"No sandbox is available: this is {sys.platform}. "
            "Run plasticity in a Linux virtual machine or container; see docs/reference/sandbox.md."
        )
    # The back ends import modules that only Linux has.
    from plasticity.sandbox.linux.sandbox import working_back_end

    return working_back_end()


def implementation() -> "type[LinuxSandbox]":
    require()
    from plasticity.sandbox.linux.sandbox import LinuxSandbox

    return LinuxSandbox


def open_sandbox(spec: Spec, service: Service | None = None) -> Sandbox:
    """`Sandbox(spec, service)`, in a form that type checkers accept for an abstract class."""
    return implementation()(spec, service)
