"""Any program of the user's own."""

from plasticity.agents.contract import Job
from plasticity.agents.programs.harness import DUMMY_KEY, Program, Role
from plasticity.agents.programs.process import Launch

SCRIPT = """
export ANTHROPIC_BASE_URL=$PLASTICITY_GATEWAY OPENAI_BASE_URL=$PLASTICITY_GATEWAY/v1
exec "$@"
"""


class Command(Program):
    needs_model = False

    def launch(self, job: Job, role: Role) -> Launch:
        env = {
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "OPENAI_API_KEY": DUMMY_KEY,
            "PLASTICITY_MODEL": self.model,
            "PLASTICITY_ROLE": role.name,
            "PLASTICITY_EFFORT": role.effort or "",
        }
        return Launch(SCRIPT, self.agent.command or [], env, f"{job.system}\n\n{job.prompt}\n", {})
