"""`plasticity diagnose`."""

from typing import Annotated

import typer

from plasticity.cli.options import (
    BaseUrl,
    Budget,
    Effort,
    Folders,
    Json,
    KeyName,
    Price,
    agent_settings,
)
from plasticity.errors import InputError


def diagnose(
    runs: Folders,
    details: Annotated[
        bool, typer.Option("--details", help="Add tables by checkpoint and kind, and examples.")
    ] = False,
    json: Json = False,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model to decide which artifacts apply.")
    ] = None,
    budget: Budget = None,
    sample: Annotated[int | None, typer.Option(help="Judge only so many games.")] = None,
    base_url: BaseUrl = None,
    api_key_env: KeyName = None,
    price: Price = None,
    effort: Effort = None,
) -> None:
    """Find what holds an agent back: writing notes and tools, using them, or their quality."""
    from plasticity import diagnosis
    from plasticity.cli.diagnosis_text import show
    from plasticity.cli.output import print_json

    settings = agent_settings(price, base_url=base_url, api_key_env=api_key_env, effort=effort)
    if judge:
        from plasticity.diagnosis.judging import label
        from plasticity.study import AgentSpec, parse

        spec = parse(AgentSpec, settings | {"model": judge}, "--judge")
        label(runs, spec, budget_usd=budget, sample=sample)
    elif settings or budget is not None or sample is not None:
        raise InputError("those options are for a judge; give --judge MODEL too")
    found = diagnosis.diagnose(runs, judge=judge)
    if json:
        print_json(found)
    else:
        show(found, details)
