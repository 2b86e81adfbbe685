"""Self-contained HTML reports of an incident and of replays."""

from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from monitor.alerts.wording import CHECKS, label, local_time, one_in
from monitor.core.names import printable
from monitor.decision.score_history import Moment


def _x_in(at_s: float, timeline: Sequence[Moment]) -> float:
    return 600 * (at_s - timeline[0].at_s) / max(timeline[-1].at_s - timeline[0].at_s, 0.1)


def _runs(timeline: Sequence[Moment], name: str) -> list[str]:
    """A score as SVG points in a 600×100 plot, in one run for each stretch where it is known."""
    scores = ((_x_in(each.at_s, timeline), getattr(each, name)) for each in timeline)
    points = ("|" if score is None else f"{x:.1f},{100 * (1 - score):.1f}" for x, score in scores)
    return [run.strip() for run in " ".join(points).split("|") if run.strip()]


def _shown(value: object) -> object:
    """Markup is a `str` too, but holds only what has been through here."""
    return printable(value, keep_lines=True) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    loader=PackageLoader("monitor.alerts.reports"), autoescape=True, undefined=StrictUndefined, finalize=_shown
)
_TEMPLATES.filters |= {"x_in": _x_in, "runs": _runs, "one_in": one_in, "label": label, "time": local_time}
_TEMPLATES.globals["CHECKS"] = CHECKS


def render(template: str, zone: tzinfo = UTC, **content: object) -> str:
    page = _TEMPLATES.get_template(f"{template}.html")
    return page.render(version=version("unmask"), now=datetime.now(UTC), zone=zone, **content)
