"""What is needed to repeat a run."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from plasticity.analysis.efforts import efforts_sent
from plasticity.report.page.tables import Cell, Row, Table
from plasticity.store.run import Run

PRICES = {"Input": "input", "Output": "output", "Cache read": "cache_read"}
PRICES |= {"Cache write": "cache_write", "Cache write, 1 h": "cache_write_1h"}
SECRET_IN_URL = re.compile(r"(?<=://)[^/]*@|\?.*")


@dataclass(frozen=True)
class Recipe:
    name: str
    facts: dict[str, str]
    prices: Table
    study: str
    """As TOML."""


def recipe(run: Run) -> Recipe:
    manifest = run.manifest
    facts = {
        "Started": f"{datetime.fromtimestamp(manifest.created, UTC):%Y-%m-%d %H:%M} UTC",
        "plasticity": manifest.version,
        "Seed": str(run.study.seed),
        "Sandbox": ", ".join(manifest.sandboxes) or "-",
    }
    for title, info in manifest.tasks.items():
        games = {"games": ", ".join(f"{n} {split}" for split, n in info.limits.games.items())}
        options = {key: _toml(value) for key, value in info.options.items() if value is not None}
        facts[f"Task {title}"] = _listed({"version": info.version} | games | info.engines | options)
    for agent in run.study.agents:
        setup = {"model": agent.model, "harness": agent.harness}
        if efforts := efforts_sent(run, agent.name):
            setup["effort sent"] = ", ".join(efforts)
        facts[f"Agent {agent.name}"] = _listed(setup | manifest.agents.get(agent.name, {}))
    return Recipe(run.path.resolve().name, facts, _prices(run), _study(run))


def _listed(facts: dict[str, str]) -> str:
    return " · ".join(f"{key} {value}" for key, value in facts.items())


def _prices(run: Run) -> Table:
    rows = []
    for agent, models in run.ledger.tariffs().items():
        for model, tariff in models.items():
            title = f"{agent}: {model}" + " (nominal)" * tariff.nominal
            tiers = {title: tariff.price}
            if tariff.price.long_context:
                above = f"{title}, above {tariff.price.long_context_tokens:,} tokens"
                tiers[above] = tariff.price.long_context
            for name, price in tiers.items():
                rates = {heading: getattr(price, key) for heading, key in PRICES.items()}
                cells = {k: Cell("-" if v is None else f"${v:g}") for k, v in rates.items()}
                rows.append(Row(name, cells))
    return Table("Prices, a million tokens", rows)


def _study(run: Run) -> str:
    study = run.study.model_dump(mode="json", exclude_none=True)
    for table in study["agent"] + study["task"]:
        for model in (table, *map(table.get, ["reflection_model", "embedding_model", "judge"])):
            # A report is passed on, and a URL may hold a key.
            if isinstance(model, dict) and "base_url" in model:
                model["base_url"] = SECRET_IN_URL.sub("", model["base_url"])
    tables = [(f"\n[[{kind}]]\n", table) for kind in ("agent", "task") for table in study.pop(kind)]
    return "".join(
        heading + "".join(f"{_entry(k, v)}\n" for k, v in table.items() if v not in ({}, []))
        for heading, table in [("", study), *tables]
    )


def _entry(key: str, value: Any) -> str:
    return f"{key if key.isidentifier() and key.isascii() else _toml(key)} = {_toml(value)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_entry(key, item) for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
