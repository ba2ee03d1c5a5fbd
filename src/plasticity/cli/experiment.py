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

    verdicts = {1: "helps", 0: "cannot tell", -1: "harms"}
    rows = [["the whole inventory", score(trial.score), str(trial.forfeits or "-"), "-", "-"]]
    for part in trial.without:
        figures = score(part.score), str(part.forfeits or "-"), points(part.worth)
        rows.append([trial.title_of(part), *figures, verdicts[part.worth.sign]])
    for control in trial.controls:
        figures = score(control.score), str(control.forfeits or "-"), points(control.effect)
        rows.append([control.title, *figures, verdicts[control.effect.sign]])
    title = f"{trial.agent} plays {trial.games:,} games of {trial.task} with {trial.inventory}"
    print_table(title, ["", "Score", "Forfeits", "Worth (90% interval)", "Verdict"], rows)
    for part in trial.without:
        if part.artifact and part.description != part.artifact:
            say(f"{part.artifact}: {part.description}")
        if others := ", ".join(part.shares_files_with):
            say(f"{part.artifact} shares files with {others}, so its worth is partly theirs.")
    if trial.controls:
        say(
            "Beside a placebo, worth is that of the content. With use forced, it is what that adds."
        )
    if trial.verdict:
        found = {"better": "is better than", "worse": "is worse than"}
        say(f"{trial.inventory} {found.get(trial.verdict, 'cannot be told from')} {trial.against}.")
    if trial.left_out:
        say(f"{trial.left_out:,} games were passed over, since the inventory trained on them.")
