"""Transcripts in Harbor's Agent Trajectory Interchange Format."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from plasticity.store.files import write_file
from plasticity.store.records import ToolCall, Transcript, Turn
from plasticity.store.run import Run
from plasticity.study import AgentSpec

Json = dict[str, Any]


def export_atif(run: Run, out: Path) -> list[Path]:
    """Write a file for each game and each attempt at reflection."""
    agents = {agent.name: agent for agent in run.study.agents}
    written = []
    for lineage in run.lineages():
        agent = agents[lineage.agent]
        for t, checkpoint in enumerate(lineage.checkpoints()):
            folder = out / checkpoint.path.relative_to(run.path / "lineages")
            place = {"task": lineage.task, "lineage": lineage.number, "checkpoint": t}
            records = [
                (f"{e.split}-{e.index:03}", checkpoint.transcript(e), e.model_dump())
                for e in checkpoint.episodes()
            ] + [
                (f"reflection-{a.number}", checkpoint.attempt_transcript(a), a.model_dump())
                for a in checkpoint.attempts()
            ]
            for name, transcript, facts in records:
                trajectory = _trajectory(agent, run.manifest.version, transcript, place | facts)
                written.append(folder / f"{name}.json")
                write_file(written[-1], json.dumps(trajectory, indent=1).encode())
    return written


def _trajectory(agent: AgentSpec, version: str, transcript: Transcript, facts: Json) -> Json:
    steps = [{"step_id": n} | step for n, step in enumerate(_steps(transcript), 1)]
    usages = [turn.usage for turn in transcript.turns]
    return {
        "schema_version": "ATIF-v1.8",
        "session_id": facts["account"],
        "agent": {
            "name": agent.name,
            "version": version,
            "model_name": agent.model,
            "extra": {"harness": agent.harness},
        },
        "steps": steps,
        "final_metrics": {
            "total_prompt_tokens": sum(usage.input for usage in usages),
            "total_completion_tokens": sum(usage.output for usage in usages),
            "total_cached_tokens": sum(usage.cache_read for usage in usages),
            "total_steps": len(steps),
        },
        "extra": facts,
    }


def _steps(transcript: Transcript) -> Iterator[Json]:
    yield {"source": "system", "message": transcript.system}
    for example in transcript.examples:  # the model saw these replies, and did not write them
        yield {"source": "user", "message": example.prompt, "is_copied_context": True}
        yield {"source": "agent", "message": example.reply, "is_copied_context": True}
    yield {"source": "user", "message": transcript.prompt}
    for turn in transcript.turns:
        yield _agent_step(turn)
        if turn.note:
            yield {"source": "system", "message": turn.note}


def _agent_step(turn: Turn) -> Json:
    results = [{"source_call_id": call.id, "content": call.result} for call in turn.calls]
    optional = {
        "timestamp": turn.time and datetime.fromtimestamp(turn.time, UTC).isoformat(),
        "model_name": turn.model,
        "reasoning_content": turn.reasoning,
        "tool_calls": [_tool_call(call) for call in turn.calls],
        "observation": results and {"results": results},
    }
    metrics = {
        "prompt_tokens": turn.usage.input,
        "completion_tokens": turn.usage.output,
        "cached_tokens": turn.usage.cache_read,
    }
    step = {"source": "agent", "message": turn.text, "metrics": metrics}
    return step | {key: value for key, value in optional.items() if value}


def _tool_call(call: ToolCall) -> Json:
    arguments = call.arguments if isinstance(call.arguments, dict) else {"raw": call.arguments}
    return {"tool_call_id": call.id, "function_name": call.name, "arguments": arguments}
