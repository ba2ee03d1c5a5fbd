"""Claude Code."""

from plasticity.agents.contract import Job
from plasticity.agents.programs import project, skills
from plasticity.agents.programs.harness import A_WEEK_MS, DUMMY_KEY, Program, Role
from plasticity.agents.programs.process import Launch
from plasticity.store.records import Files, ToolCall

INSTRUCTION_CHARACTERS = 40_000
"""Past this, Claude Code warns that the file harms its work."""

# The inventory stands in the new home. Only that is read, unless there is a project.
SCRIPT = f"""{project.ENTER}
if [ -n "${{PLASTICITY_PROJECT:-}}" ]; then
    export CLAUDE_CONFIG_DIR=$PWD/.claude CLAUDE_CODE_TMPDIR=$PWD/.claude/tmp IS_SANDBOX=1
    enter_project "$CLAUDE_CONFIG_DIR" CLAUDE.md .claude/skills ~/.claude/skills
    set -- --setting-sources user,project "$@"
else
    mkdir ~/.claude
    ln -s "$GIVEN/skills" ~/.claude/skills
    if [ "$PLASTICITY_ROLE" = act ]; then ln -s "$PWD/inventory/CLAUDE.md" ~/.claude/; fi
    set -- --setting-sources user "$@"
fi
export ANTHROPIC_BASE_URL=$PLASTICITY_GATEWAY
exec "$CLI" --print --append-system-prompt-file "$GIVEN/system.md" "$@"
"""
OPTIONS = """--no-session-persistence --strict-mcp-config
--permission-mode bypassPermissions --disallowedTools WebSearch,WebFetch"""
ENVIRONMENT = {
    "ANTHROPIC_API_KEY": DUMMY_KEY,
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "SLASH_COMMAND_TOOL_CHAR_BUDGET": "10000000",  # or all but a few skills lose their descriptions
    # Each of these would measure another model.
    "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    # Each of these would hang up on a call that the gateway is still retrying.
    "API_TIMEOUT_MS": str(A_WEEK_MS),
    "API_FORCE_IDLE_TIMEOUT": "0",
    "CLAUDE_ENABLE_BYTE_WATCHDOG": "0",
    "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
}


class ClaudeCode(Program):
    def launch(self, job: Job, role: Role) -> Launch:
        arguments = [*OPTIONS.split(), "--model", self.model]
        milliseconds = str(round(job.tool_seconds * 1000))
        env = ENVIRONMENT | {
            "PLASTICITY_ROLE": role.name,
            "BASH_DEFAULT_TIMEOUT_MS": milliseconds,
            "BASH_MAX_TIMEOUT_MS": milliseconds,
        }
        if self.agent.max_output_tokens:
            env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(self.agent.max_output_tokens)
        if role.effort == "none":
            env["MAX_THINKING_TOKENS"] = "0"
        elif role.effort:
            arguments += ["--effort", "low" if role.effort == "minimal" else role.effort]
        return Launch(SCRIPT, arguments, env, job.prompt, {"system.md": job.system.encode()})

    @staticmethod
    def skill_of(call: ToolCall) -> str | None:
        if call.name != "Skill" or isinstance(call.arguments, str):
            return None
        return str(call.arguments.get("skill")).strip().removeprefix("/")

    @staticmethod
    def check(inventory: Files) -> list[str]:
        problems = list(skills.problems(inventory))
        size = len(inventory.get("CLAUDE.md", b"").decode(errors="replace"))
        if size > INSTRUCTION_CHARACTERS:
            problems.append(
                f"CLAUDE.md has {size:,} characters, and the limit is "
                f"{INSTRUCTION_CHARACTERS:,}: move the details into skills"
            )
        return problems
