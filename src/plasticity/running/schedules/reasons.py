"""An adaptive run's decisions, in words."""

import math

from plasticity.metrics.policy import State, Step, factor
from plasticity.running.schedules.standing import Standing
from plasticity.store.design import Stop
from plasticity.wording import counted, dollars

OPENING = "the first games, to learn what a game costs"
TRANSFER = "OOD games at the start and the end, to measure transfer"
MORE_MONEY = "raise budget_usd (or --budget) to go on"
MORE_PRECISION = "set precision (or --precision) to go on"


def for_step(step: Step, state: State) -> str:
    if step.aim == "round":
        return f"round {state.rounds + 1}"
    if step.aim == "lineage":
        return "another lineage, to see how much a repeat differs"
    places = [str(t) for t, count in enumerate(step.games) if count]
    aims = {
        "room": "to see whether there is room to learn",
        "start": "to fix the starting score",
        "end": "to fix the final score",
        "narrow": "to narrow P_sat",
    }
    games = counted(step.games.sum() * state.lineages, "ID game")
    return f"{games} at checkpoint{'s' * (len(places) > 1)} {', '.join(places)}, {aims[step.aim]}"


def forecast(standing: Standing, budget: float) -> str:
    state = standing.state
    if not standing.paid:
        return ""
    game, left = state.game_price[-1] / state.lineages, max(0.0, budget - state.spent)
    return (
        f"a game costs about {dollars(game)} and a round {dollars(state.round_price)}; "
        f"the {dollars(left)} left would buy {counted(int(left / state.round_price), 'round')} "
        f"or {counted(int(left / game), 'game')}"
    )


def for_stop(stop: Stop, standing: Standing) -> str:
    state = standing.state
    rounds = counted(state.rounds, "round")
    if stop == "no_room":
        score, games = state.curve.counted.score[0], state.curve.counted.games[0]
        return (
            f"there is no room to learn: it starts at {score:.0f} over {games:,.0f} games; "
            "try a harder task"
        )
    if stop == "decided":
        return f"the comparison of P_sat is decided, after {rounds}; {MORE_PRECISION}"
    if stop == "precise":
        return f"P_sat is known {_within(state)}, after {rounds}"
    if stop == "levelled":
        missed = "a second rise after that would be missed"
        return f"the curve has levelled off within {rounds}, and {missed}; {MORE_PRECISION}"
    if stop == "no_rise" and state.idle:
        return f"the inventory did not change in {rounds}, and no later round was tried"
    if stop == "no_rise":
        more = MORE_MONEY if state.wants_rounds else "raise rounds to look further"
        return f"no rise shows in {rounds}, and one that starts later would be missed; {more}"
    if stop == "cases" and not (state.precision or standing.supply.runs_out(standing.played.task)):
        return f"it has played as many held-out games as it may, after {rounds}; {MORE_PRECISION}"
    ending = "the task has no more held-out games to deal"
    if stop == "rounds":
        ending = "no further round is allowed or would tell more"
    if stop == "budget":
        ending = "the budget is spent" if standing.paid else "the games allowed are played"
        if (worst := standing.measured.spent.worst_call_usd) > state.spent / 4 and standing.paid:
            ending += (
                f" but for room for one call at its worst ({dollars(worst)}, which a lower "
                "max_output_tokens lowers)"
            )
    ending += f", after {rounds}"
    if state.rounds > 1 and not state.rise.found:
        ending += "; no rise shows so far, and one that starts later would be missed"
    return f"{ending}; {MORE_MONEY}" if stop == "budget" and standing.paid else ending


def for_cut(rounds: int) -> str:
    return (
        f"the budget ran out in a step that cost more than forecast, so the curve ends after "
        f"{counted(rounds, 'round')}, and a later rise would be missed; {MORE_MONEY}"
    )


def for_unaffordable(spent: float, enough: float, reflected: bool) -> str:
    step = 10 ** math.floor(math.log10(enough) - 1)
    enough = math.ceil(enough / step) * step
    unless = "" if reflected else ", unless learning costs more than a round's games"
    if not spent:
        unless = "; less may do too, since no game could be played to tell"
    return (
        f"the budget cannot buy a curve: {dollars(spent)} is spent, and a budget of about "
        f"{dollars(enough)} would do{unless}; {MORE_MONEY}"
    )


def _within(state: State) -> str:
    fit = state.shown if state.precision else state.rise
    return f"to within {factor(fit.interval) - 1:.0%}"
