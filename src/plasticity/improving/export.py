"""Handing over any checkpoint of any run."""

from pathlib import Path

from plasticity.agents import prompts
from plasticity.analysis.sources import agent_spec
from plasticity.episodes.game_setup import setup_for
from plasticity.errors import InputError
from plasticity.experiments.subjects import Choice, one_checkpoint
from plasticity.improving import handover, records
from plasticity.improving.portable import portable
from plasticity.store import files
from plasticity.store.records import Files
from plasticity.store.run import Run
from plasticity.study import AgentSpec, Prompts
from plasticity.tasks.registry import load_task


def export_inventory(
    run: Run, choice: Choice, target: handover.Target | None, out: Path
) -> list[Path]:
    """With no choice, what `improve` said to keep, or else the last scored checkpoint."""
    if choice == Choice() and (verdict := records.latest(run)):
        name = verdict.agent if verdict.verdict == "better" else run.study.agents[0].name
        lineage, inventory = run.lineage(name, verdict.task), files.read_folder(verdict.inventory)
    else:
        subject = one_checkpoint(run, choice, "--")
        origin = subject.origin
        assert origin
        lineage = run.lineage(origin.agent, origin.task, origin.lineage)
        inventory = subject.inventory
    own, agent = lineage.checkpoint(0).inventory(), agent_spec(run, lineage.agent)
    inventory = portable(inventory, own)
    if not inventory:
        raise InputError(f"{run.path}: that inventory is empty, so there is nothing to hand over")
    target = target or handover.usual_target(agent.harness, own)
    if target == "prompt":
        system = _chat_prompt(run, agent, lineage.task, inventory)
        return handover.write(handover.as_prompt(inventory, system), out)
    handed = handover.for_cli(inventory, target, own, handover.has_notes_in_prompt(agent))
    return handover.write(handed, out)


def _chat_prompt(run: Run, agent: AgentSpec, title: str, inventory: Files) -> str:
    """What the chat harness would send. Only the task itself knows its instructions."""
    if agent.harness != "chat":
        agent = agent.model_copy(update={"harness": "chat", "prompts": Prompts()})
    spec = next(spec for spec in run.study.tasks if spec.title == title)
    task, limits = load_task(spec, run.study.folder), run.manifest.tasks[title].limits
    return setup_for(prompts.source("act", agent), agent, spec, task, limits, inventory).system
