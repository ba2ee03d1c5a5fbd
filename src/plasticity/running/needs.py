"""Whether a study runs agent code, and so needs a sandbox."""

from plasticity import sandbox
from plasticity.errors import InputError
from plasticity.study import AgentSpec, Study


def runs_code(agent: AgentSpec, study: Study) -> bool:
    reflects = study.rounds_of(agent) > 0 and agent.learner == "reflect"
    return agent.harness != "chat" or reflects


def sandbox_needed(study: Study) -> str | None:
    """The back end that the study will use, if any. Refuses one that this machine cannot run."""
    for agent in study.agents:
        if runs_code(agent, study):
            try:
                return sandbox.require()
            except InputError as error:
                raise InputError(
                    f"agent {agent.name} runs code that a model wrote. {error} "
                    'None is needed with harness = "chat" and a learner other than `reflect`, '
                    'such as learner = "playbook".'
                ) from None
    return None
