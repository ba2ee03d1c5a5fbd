"""What is needed to repeat a run."""

from dataclasses import dataclass
from datetime import UTC, datetime

from plasticity.analysis.efforts import efforts_sent
from plasticity.improving.records import latest
from plasticity.report.page.tables import Cell, Row, Table
from plasticity.report.sharing.study import shared_study, toml, without_secrets
from plasticity.store.run import Run

PRICES = {"Input": "input", "Output": "output", "Cache read": "cache_read"}
PRICES |= {"Cache write": "cache_write", "Cache write, 1 h": "cache_write_1h"}


@dataclass(frozen=True)
class Recipe:
    name: str
    facts: dict[str, str]
    prices: Table
    study: str
    """As TOML."""
    command: str
    needs: list[str]
    """The files and folders that the study names."""


def recipe(run: Run) -> Recipe:
    manifest = run.manifest
    facts = {
        "Started": f"{datetime.fromtimestamp(manifest.created, UTC):%Y-%m-%d %H:%M} UTC",
        "plasticity": manifest.version,
        "Seed": str(run.study.seed),
    }
    if manifest.sandboxes:
        facts["Sandbox"] = ", ".join(manifest.sandboxes)
    for title, info in manifest.tasks.items():
        games = {"games": ", ".join(f"{n} {split}" for split, n in info.limits.games.items())}
        given = without_secrets(info.options).items()
        options = {key: toml(value) for key, value in given if value not in (None, "")}
        facts[f"Task {title}"] = _joined({"version": info.version} | games | info.engines | options)
    for agent in run.study.agents:
        setup = {"model": agent.model, "harness": agent.harness}
        if efforts := efforts_sent(run, agent.name):
            setup["effort sent"] = ", ".join(efforts)
        facts[f"Agent {agent.name}"] = _joined(setup | manifest.agents.get(agent.name, {}))
    study, command = shared_study(run), "improve" if latest(run) else "run"
    needs = [*study.inputs, *study.programs]
    return Recipe(run.path.resolve().name, facts, _prices(run), study.toml, command, needs)


def _joined(facts: dict[str, str]) -> str:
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
                cells = {heading: Cell(_price(rate)) for heading, rate in rates.items()}
                rows.append(Row(name, cells))
    return Table("Prices, per million tokens", rows)


def _price(usd: float | None) -> str:
    """In cents, unless that would round it."""
    return "-" if usd is None else f"${usd:.2f}" if round(usd, 2) == usd else f"${usd:g}"
