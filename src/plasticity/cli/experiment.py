"""What `ablate` and `evaluate` print."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from plasticity.experiments.records import Experiment, Trial
    from plasticity.running.runner import Observer


def counter() -> "Observer":
    """Says on standard error how far an experiment is."""
    from plasticity.cli.output import errors, plain
    from plasticity.models.meter import Meter
    from plasticity.running.runner import Observer
    from plasticity.store.records import Account, Episode
    from plasticity.store.run import Run

    class Counter(Observer):
        games = 0

        def started(self, run: Run, meter: Meter, warnings: list[str]) -> None:
            self.meter = meter
            errors.print(plain(f"Games are stored in {run.path}"))

        def played(self, account: Account, episode: Episode) -> None:
            self.games += 1
            if self.games % 20 == 0:
                errors.print(f"{self.games:,} games played, ${self.meter.billed_usd:,.2f} billed")

    return Counter()


def show(experiment: "Experiment", json: bool) -> None:
    from plasticity.analysis.numbers import dollars
    from plasticity.cli.output import print_json
    from plasticity.cli.terminal import say

    if json:
        print_json(experiment)
        return
    for trial in experiment.trials:
        _show_trial(trial)
    say(f"\nBilled: {dollars(experiment.billed_usd)}, none of it learning cost.")
    if experiment.nominal:
        say("A reference agent is a program, and not a language model.")


def _show_trial(trial: "Trial") -> None:
    from plasticity.analysis.numbers import points, score
    from plasticity.cli.terminal import print_table, say
    from plasticity.report import trials

    rows = [
        [one.title, score(one.score), str(one.forfeits or "-"), points(one.worth), one.verdict]
        for one in trials.variants(trial)
    ]
    headings = ["", "Score", "Forfeits", "Worth (90% interval)", "Verdict"]
    print_table(trials.title(trial), headings, rows)
    for line in trials.notes(trial):
        say(line)
