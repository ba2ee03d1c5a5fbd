"""Codex."""

import json

from plasticity.agents.contract import Job
from plasticity.agents.programs import project, skills
from plasticity.agents.programs.harness import A_WEEK_MS, DUMMY_KEY, Program, Role
from plasticity.agents.programs.process import Launch
from plasticity.store.records import Files

INSTRUCTION_BYTES = 32 * 1024
# With its own skills and their paths, these fill the longest list that Codex shows whole.
LISTING_TOKENS = 10_000
MOST_SKILLS = 100
LISTING_BYTES = 20_000

# Codex will not put its helper programs under the temporary folder, so it is told of another.
SCRIPT = f"""{project.ENTER}
if [ -n "${{PLASTICITY_PROJECT:-}}" ]; then
    export CODEX_HOME=$PWD/.codex
    enter_project "$CODEX_HOME" AGENTS.md .agents/skills
    cp "$GIVEN/config.toml" "$CODEX_HOME/"
else
    export TMPDIR=~/tmp
    mkdir ~/.codex ~/.agents $TMPDIR
    cp "$GIVEN/config.toml" ~/.codex/
    ln -s "$GIVEN/skills" ~/.agents/skills
    if [ "$PLASTICITY_ROLE" = act ] && [ -f inventory/AGENTS.md ]; then
        ln -s inventory/AGENTS.md .
    fi
fi
exec "$CLI" exec -c "model_providers.gateway.base_url='$PLASTICITY_GATEWAY/v1'" "$@" -
"""
OPTIONS = "--skip-git-repo-check --ephemeral --sandbox danger-full-access"
SETTINGS = {
    "approval_policy": "never",
    "analytics.enabled": False,
    "web_search": "disabled",
    "features.apps": False,
    "features.image_generation": False,
    "features.plugins": False,
    "skills.max_context_tokens": LISTING_TOKENS,
    "model_provider": "gateway",
    "model_providers.gateway.name": "gateway",
    "model_providers.gateway.env_key": "OPENAI_API_KEY",
    "model_providers.gateway.wire_api": "responses",
    "model_providers.gateway.stream_idle_timeout_ms": A_WEEK_MS,
}


class Codex(Program):
    quits_when_cut_off = True

    def launch(self, job: Job, role: Role) -> Launch:
        settings = SETTINGS | {"model": self.model, "developer_instructions": job.system}
        if role.effort:
            settings["model_reasoning_effort"] = role.effort
        config = "".join(f"{name} = {_toml(value)}\n" for name, value in settings.items())
        env = {"OPENAI_API_KEY": DUMMY_KEY, "PLASTICITY_ROLE": role.name}
        return Launch(SCRIPT, OPTIONS.split(), env, job.prompt, {"config.toml": config.encode()})

    @staticmethod
    def check(inventory: Files) -> list[str]:
        problems = list(skills.problems(inventory))
        if (size := len(inventory.get("AGENTS.md", b""))) > INSTRUCTION_BYTES:
            problems.append(
                f"AGENTS.md has {size:,} bytes, and would be cut at {INSTRUCTION_BYTES:,}: "
                "move the details into skills"
            )
        listing = [] if problems else skills.listing(inventory)
        size = len("".join(listing).encode())
        if len(listing) > MOST_SKILLS or size > LISTING_BYTES:
            problems.append(
                f"the {len(listing):,} skills' names and descriptions have {size:,} bytes, and "
                f"would be cut past {MOST_SKILLS} skills or {LISTING_BYTES:,} bytes"
            )
        return problems


def _toml(value: object) -> str:
    """JSON's values are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
