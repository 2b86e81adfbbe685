"""The trade-off as an SVG, with a panel for each setting."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from monitor.evaluation.trade_off import Point

_LINES = {
    "genuine_passed": "#15803d",
    "attacks_alerted": "#1d4ed8",
    "false_alerts": "#b45309",
    "attacks_passed": "#b91c1c",
}
_WIDTH, _HEIGHT, _LEFT, _TOP, _GAP = 270, 130, 50, 45, 30


def _panel(points: Sequence[Point], names: Sequence[str], top_share: float, *, is_lowest: bool) -> Iterator[str]:
    low, high = math.log(points[0].value), math.log(points[-1].value)
    across = [15 + (_WIDTH - 30) * (math.log(each.value) - low) / (high - low) for each in points]
    for part in (0, 0.5, 1):
        y = _HEIGHT * (1 - part)
        yield f'<path d="M0 {y}h{_WIDTH}" stroke="#ddd"/>'
        yield f'<text x="-6" y="{y + 4}" text-anchor="end">{part * top_share:.0%}</text>'
    for x, point in zip(across, points, strict=True):
        yield f'<path d="M{x:.1f} 0v{_HEIGHT}" stroke="#888" stroke-dasharray="3"/>' * point.is_current
        yield f'<text x="{x:.1f}" y="{_HEIGHT + 18}" text-anchor="middle">{point.value:g}</text>' * is_lowest
    yield f'<text x="{_WIDTH / 2}" y="{_HEIGHT + 38}" text-anchor="middle">{points[0].setting}</text>' * is_lowest
    for name in (each for each in names if getattr(points[0], each) is not None):
        places = [(x, _HEIGHT * (1 - getattr(each, name) / top_share)) for x, each in zip(across, points, strict=True)]
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
        yield f'<polyline points="{path}" fill="none" stroke="{_LINES[name]}" stroke-width="2"/>'
        yield from (f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" fill="{_LINES[name]}"/>' for x, y in places)


def plot(points: Sequence[Point]) -> str:
    """The upper row has what should be high, and the lower one the errors, on a scale of their own."""
    wanted, errors = list(_LINES)[:2], list(_LINES)[2:]
    most_error = max(getattr(point, name) or 0 for point in points for name in errors)
    rows = (wanted, 1.0), (errors, 0.02 * math.ceil(most_error / 0.02) or 0.02)
    parts = [
        f'<text x="{_LEFT + 150 * at}" y="20" fill="{colour}">● {name.replace("_", " ")}</text>'
        for at, (name, colour) in enumerate(_LINES.items())
    ]
    parts.append(f'<text x="{_LEFT + 150 * len(_LINES)}" y="20">The dashed line is the present setting.</text>')
    settings = [list(own) for _, own in groupby(points, lambda each: each.setting)]
    for column, own in enumerate(settings):
        for row, (names, top_share) in enumerate(rows):
            corner = f"{_LEFT + column * (_WIDTH + _LEFT)} {_TOP + row * (_HEIGHT + _GAP)}"
            parts += [
                f'<g transform="translate({corner})">',
                *_panel(own, names, top_share, is_lowest=row == 1),
                "</g>",
            ]
    size = f'width="{len(settings) * (_WIDTH + _LEFT) + 20}" height="{_TOP + 2 * _HEIGHT + _GAP + 50}"'
    return f'<svg {size} role="img" aria-label="The trade-off" style="font: 13px sans-serif">{"".join(parts)}</svg>'
