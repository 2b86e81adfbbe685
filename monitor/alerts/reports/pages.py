"""Self-contained HTML reports of an incident and of replays."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.decision.score_history import Moment


def _runs(timeline: Sequence[Moment], name: str) -> list[str]:
    """A score as SVG points in a 600×100 plot, in one run for each stretch where it is known."""
    start, length = timeline[0].at_s, max(timeline[-1].at_s - timeline[0].at_s, 0.1)
    scores = ((600 * (each.at_s - start) / length, getattr(each, name)) for each in timeline)
    points = ("|" if score is None else f"{x:.1f},{100 * (1 - score):.1f}" for x, score in scores)
    return [run.strip() for run in " ".join(points).split("|") if run.strip()]


def _one_in(rate: float) -> str:
    if rate < 1e-6:
        return "fewer than 1 in a million"
    return f"{rate:.0%}" if rate >= 0.1 else f"1 in {float(f'{1 / rate:.2g}'):,.0f}"


_TEMPLATES = Environment(loader=PackageLoader("monitor.alerts.reports"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.filters |= {"runs": _runs, "one_in": _one_in, "time": lambda at: f"{at:%Y-%m-%d %H:%M:%S} UTC"}


def render(template: str, **content: object) -> str:
    page = _TEMPLATES.get_template(f"{template}.html")
    return page.render(version=version("unmask"), now=datetime.now(UTC), **content)
