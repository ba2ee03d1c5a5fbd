"""What `ablate` and `evaluate` print."""

import time

from plasticity.analysis.numbers import points, score
from plasticity.cli.output import errors, plain
from plasticity.cli.terminal import print_table, say
from plasticity.experiments.records import Experiment, Trial
from plasticity.models.meter import Meter
from plasticity.report import trials
from plasticity.running.runner import Observer
from plasticity.store.records import Account, Episode
from plasticity.store.run import Run
from plasticity.wording import counted, dollars

SECONDS_BETWEEN_LINES = 10


class GameCounter(Observer):
    """Says on standard error how far an experiment has come."""

    games = 0

    def started(self, run: Run, meter: Meter, warnings: list[str]) -> None:
        self.meter, self.said = meter, time.monotonic()
        errors.print(plain(f"Games are stored in {run.path}"))
        for warning in warnings:
            errors.print(f"warning: {plain(warning)}", style="yellow")

    def played(self, account: Account, episode: Episode) -> None:
        self.games += 1
        if time.monotonic() - self.said >= SECONDS_BETWEEN_LINES:
            self.said = time.monotonic()
            billed = dollars(self.meter.billed_usd)
            errors.print(f"{counted(self.games, 'game')} played, {billed} billed")


def show(experiment: Experiment, games: int | None) -> None:
    """`games` is how many were asked for."""
    for trial in experiment.trials:
        _show_trial(trial)
        if games and trial.games < games:
            say(f"You asked for {games:,} games, but the task has no more to deal.", "yellow")
    say(f"\nBilled: {dollars(experiment.billed_usd)}. No run's learning cost or bill includes it.")
    if experiment.nominal:
        say("A reference agent is a program, and not a language model.")


def _show_trial(trial: Trial) -> None:
    rows = [
        [one.title, score(one.score), str(one.forfeits or "-"), points(one.worth), one.verdict]
        for one in trials.variants(trial)
    ]
    headings = ["", "Score", "Forfeits", "Worth (90% interval)", "Verdict"]
    print_table(trials.title(trial), headings, rows)
    for line in trials.notes(trial):
        say(line)
