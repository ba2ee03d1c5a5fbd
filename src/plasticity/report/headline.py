"""A curve's headline figures in words, the same in the terminal and on the page."""

from collections.abc import Iterable

from plasticity.analysis.numbers import Write, as_precise_as, shown_gain, span
from plasticity.analysis.results.curves import CurveResult
from plasticity.analysis.results.fits import BestFit, FitResult, PaperFit
from plasticity.analysis.results.overview import Results
from plasticity.metrics import Estimate
from plasticity.wording import counted, dollars, number

LOWER_BOUND = (
    '"At least" means that the whole rise fell in the first round. '
    "With fewer training games a round, it might have come for less. "
    "The interval is for rounds of this size."
)
ONE_LINEAGE = "With one lineage, intervals cover the luck of games alone; a repeat may differ more."
COMBINED = "Where no task is named, scores and costs are weighted means over the tasks."
RETRIED = "Retried replies were empty, garbled or broken off. They are not learning cost."
NOMINAL = "A reference agent is a program, not a language model: its dollars are nominal."


def one_lineage(curves: Iterable[CurveResult]) -> list[str]:
    return [ONE_LINEAGE] * any(curve.lineages == 1 and curve.best.interval for curve in curves)


def money_caveats(results: Results) -> list[str]:
    lines = []
    if results.unsettled_usd:
        lines.append(f"Calls with no token count may add up to {dollars(results.unsettled_usd)}.")
    if any(cost.retried_usd for cost in results.costs):
        lines.append(RETRIED)
    restarts = results.restarts
    if restarts.count:
        what = counted(restarts.count, "game or reflection", "games and reflections")
        lines.append(
            f"Restarted or still in flight: {what}, billed "
            f"{dollars(restarts.billed_usd - restarts.replays_usd)}. That is not learning cost, "
            "and restarts favour short games."
        )
    if restarts.replays_usd:
        lines.append(
            f"Forfeited games that were taken out were billed {dollars(restarts.replays_usd)}, "
            "which stands under restarts and is not learning cost."
        )
    return lines + [NOMINAL] * results.nominal


def p_sat(fit: BestFit | PaperFit) -> str:
    return "at least " * fit.lower_bound + _p_sat_writer(fit)(fit.p_sat)


def p_sat_range(fit: BestFit | PaperFit) -> str:
    return span(fit.interval, _p_sat_writer(fit))


def _p_sat_writer(fit: BestFit | PaperFit) -> Write:
    # The paper gives its values to three digits, whatever their intervals.
    return number if isinstance(fit, PaperFit) else as_precise_as(fit.interval)


def has_lower_bound(curve: FitResult) -> bool:
    return curve.best.lower_bound or curve.paper.lower_bound


def status(curve: FitResult) -> str:
    best = curve.best
    if best.status in ("no_rise", "too_few_points") and curve.flagged("no_room"):
        return "no room to learn"
    if best.status == "still_rising" and (best.p_plateau or 0) >= 0.5:
        return "may still be rising"
    return best.status.replace("_", " ")


def paper_status(curve: FitResult) -> str:
    if curve.paper.status == "no_rise" and curve.flagged("no_room"):
        return "no room to learn"
    return curve.paper.status.replace("_", " ")


def graders(curves: Iterable[CurveResult]) -> list[str]:
    graded = {task: model for curve in curves for task, model in curve.graded_by.items()}
    return [f"Scores on {task} are model-graded, by {model}." for task, model in graded.items()]


def chance(p: float) -> str:
    """Never rounded to 0% or 100%."""
    return "> 99%" if p > 0.99 else "< 1%" if p < 0.01 else f"{p:.0%}"


def gain(curve: FitResult) -> Estimate | None:
    if curve.gain is None or curve.start is None or curve.end is None:
        return None
    return shown_gain(curve.gain, curve.start, curve.end)


def id_gain(curve: CurveResult) -> Estimate | None:
    return curve.transfer.id_gain and gain(curve)


def payback(curve: CurveResult) -> str:
    if len(curve.deployment) < 2:
        return "-"
    first, last = curve.deployment[0], curve.deployment[-1]
    if last.usd_per_episode > 2 * first.usd_per_episode:
        return "never: games cost more"
    games = last.payback_episodes
    return counted(games, "game") if games else "no clear saving"
