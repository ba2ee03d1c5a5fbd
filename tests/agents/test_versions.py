"""The versions of the coding CLIs that the gateway is tested with."""

import pytest

from plasticity import AgentSpec
from plasticity.agents import registry
from plasticity.agents.programs.binaries import CLIS


@pytest.mark.parametrize("harness", CLIS)
def test_the_extra_installs_the_tested_version(harness):
    agent = AgentSpec(model=f"{CLIS[harness].provider}/m", harness=harness)
    assert registry.versions(agent) == {"version": CLIS[harness].tested}


def test_another_version_is_warned_of(tmp_path, caplog):
    binary = tmp_path / "codex"
    binary.write_text("#!/bin/sh\necho codex-cli 9.0.0\n")
    binary.chmod(0o755)
    registry.versions(AgentSpec(model="openai/m", harness="codex", binary=binary))
    assert f"is version 9.0.0, and only {CLIS['codex'].tested} is tested" in caplog.text
