"""`plasticity doctor`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from plasticity.cli.options import BaseUrl, Effort, KeyName, Price, agent_settings
from plasticity.errors import InputError

if TYPE_CHECKING:
    from plasticity.running.health import Finding


def doctor(
    study: Annotated[Path | None, typer.Argument(help="Check just what this study needs.")] = None,
    model: Annotated[
        str | None,
        typer.Option(help="Try this model, or the study's agent of this name, for a few cents."),
    ] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    price: Price = None,
    effort: Effort = None,
    budget: Annotated[float | None, typer.Option(help="A cap in dollars. [default: 0.25]")] = None,
) -> None:
    """Check the sandbox, engines and keys, or try a model, and print the fix for what is wrong."""
    from plasticity.running.health import examine
    from plasticity.study import load_study

    settings = agent_settings(price, base_url=base_url, api_key_env=api_key_env, effort=effort)
    if model:
        findings = _try_model(model, study, settings, budget)
    elif settings or budget is not None:
        raise InputError("those options are for trying a model; give --model too")
    else:
        _show(findings := examine(load_study(study) if study else None), "missing")
    if lacking := [finding.name for finding in findings if finding.needed and not finding.ok]:
        raise InputError(f"not ready to run: {', '.join(lacking)}")


def _try_model(
    name: str, study: Path | None, settings: dict[str, Any], budget: float | None
) -> "list[Finding]":
    from plasticity.cli.output import console, plain
    from plasticity.running.model_check import CAP_USD, check_model
    from plasticity.study import AgentSpec, ModelSpec, load_study, nearest, parse

    if budget is not None and not 0 <= budget < float("inf"):
        raise InputError(f"--budget: give a number of dollars, not {budget}")
    given: dict[str, Any] = {"model": name}
    if study:
        agents = {key: a for a in load_study(study).agents for key in (a.model, a.name)}
        if name not in agents:
            raise InputError(f"--model: {study} has no such agent; {nearest(name, agents)}")
        given = agents[name].model_dump(include=set(ModelSpec.model_fields))
    agent = parse(AgentSpec, given | settings, "--model")
    report = check_model(agent, CAP_USD if budget is None else budget)
    _show(report.findings, "failed")
    held = f" Calls that were cut off may add ${report.held_usd:.4f}." if report.held_usd else ""
    for line in filter(None, [report.advice, f"Billed: ${report.billed_usd:.4f}.{held}"]):
        console.print(plain(line), soft_wrap=True)
    return report.findings


def _show(findings: "list[Finding]", bad: str) -> None:
    from plasticity.cli.output import console, plain

    for finding in findings:
        mark, style = ("ok", "green") if finding.ok else (bad, "yellow")
        console.print(f"{mark:8}", style=style, end="")
        console.print(plain(f"{finding.name}: {finding.detail}"), soft_wrap=True)
