"""All games as one table."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from plasticity.analysis.history import LineageHistory, read_histories
from plasticity.analysis.pricing import AccountCost, read_account_costs
from plasticity.analysis.sources import Runs, open_sources
from plasticity.models.spend import Spend

if TYPE_CHECKING:
    import pandas as pd

PLACE = ("run", "agent", "task", "lineage", "checkpoint", "learning_cost_usd")
GAME = (
    *("split", "index", "key", "label", "score", "forfeit", "summary"),
    *("moves", "illegal", "calls", "seconds"),
)
EXTRA = ("raw", "counted", "list_usd", "billed_usd", "tokens", "nominal")


def frame(runs: Runs) -> "pd.DataFrame":
    """A row for each finished game. `counted` marks those that are evidence for the curve."""
    import pandas as pd

    rows: list[tuple[object, ...]] = []
    for source in open_sources(runs):
        histories, account_costs = read_histories([source]), read_account_costs(source.run, {})
        rows += (row for history in histories for row in _rows(history, account_costs))
    return pd.DataFrame(rows, columns=[*PLACE, *GAME, *EXTRA])


def _rows(
    history: LineageHistory, account_costs: dict[str, AccountCost]
) -> Iterator[tuple[object, ...]]:
    lineage = (str(history.run.path), history.agent, history.task, history.lineage.number)
    scored, nominal = history.info.scored_split, history.nominal
    for summary in history.summaries:
        place = (*lineage, summary.number, summary.learning.list_usd)
        played = {split: set(games.indexes) for split, games in summary.played.items()}
        evidence = set(summary.evidence.indexes)
        for game in history.lineage.checkpoint(summary.number).episodes():
            if game.index not in played[game.split]:
                continue  # a live run has played it since the ledger was read
            if game.split == scored:
                counted = summary.complete(scored)
            else:
                counted = game.split == "train" and game.index in evidence
            spend = account_costs[game.account].used if game.account in account_costs else Spend()
            money = spend.list_usd, 0.0 if nominal else spend.billed_usd, spend.tokens, nominal
            facts = (getattr(game, name) for name in GAME)
            yield (*place, *facts, game.details.get("raw"), counted, *money)
