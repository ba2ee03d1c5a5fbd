"""The reasons to read the first screen's figures with care."""

from collections import defaultdict

from plasticity.analysis.results.overview import Results
from plasticity.report import headline
from plasticity.report.groups import Group
from plasticity.report.text import sentence


def of_group(results: Results, group: Group, above: str) -> list[str]:
    """Each once, with the curves that it applies to. `above` is what the page has said by then."""
    names = defaultdict(list)
    for curve in group.shown:
        for flag in curve.flags:
            names[flag.message].append(curve.agent)
        for task in curve.weights if len(curve.weights) > 1 else ():
            part = results.curve(curve.agent, task)
            for flag in part.flags:
                if flag not in curve.flags:
                    names[flag.message].append(part.name)
    if len(results.curves) == 1:
        flags = [sentence(text) for text in names if text.lower() not in above.lower()]
    else:
        flags = [f"{', '.join(whose)}: {text}." for text, whose in names.items()]
    bounded = any(map(headline.has_lower_bound, group.shown))
    return [
        *flags,
        *headline.graders(group.curves),
        *headline.one_lineage(group.curves),
        *[headline.LOWER_BOUND] * bounded,
        *of_runs(results),
    ]


def of_runs(results: Results) -> list[str]:
    return results.notices + headline.money_caveats(results)
