"""What the policy makes of the validation calls, for the model card."""

from collections.abc import Iterator, Sequence

from monitor.core.verdicts import Verdict
from monitor.decision.calibration import Limits
from monitor.evaluation.redeciding import verdicts_of
from monitor.evaluation.statistics import Estimate, share
from training.calibration.calls import Call, Calls


def _alerted(calls: Sequence[Call], limits: Limits) -> Estimate | None:
    alerts = [any(each.alerts for each in verdicts_of(call.evidence, limits)) for call in calls]
    return share(alerts, [call.live.person for call in calls])


def outcome_table(calls: Calls, limits: Limits) -> Iterator[str]:
    """Markdown. A call counts under its most severe alert, or else as passed if it ever did."""
    alerts = [each for each in Verdict if each.alerts and each is not Verdict.LOOP]
    yield f"| Calls | Count | Passed, % | {' | '.join(f'{each.capitalize()}, %' for each in alerts)} |"
    yield "|---" * (len(alerts) + 3) + "|"
    for kind, group in vars(calls).items():
        shown = [verdicts_of(call.evidence, limits) for call in group]
        passed = [bool(each & {Verdict.MATCHED, Verdict.CLEAR}) for each in shown]
        named = [max(each, key=lambda verdict: verdict.severity) for each in shown]
        counts = (sum(passed), *map(named.count, alerts))
        shares = " | ".join(f"{100 * count / len(group):.1f}" for count in counts)
        yield f"| {kind.replace('_', ' ')} | {len(group):,} | {shares} |"


def group_table(calls: Calls, limits: Limits) -> Iterator[str]:
    """Markdown: false alerts of the stills that carry a group, beside their overall rate."""
    grouped = [call for call in calls.unclaimed if call.live.source == "fairface"]
    names = sorted({name for call in grouped for name in call.live.groups})
    groups = {name: [call for call in grouped if name in call.live.groups] for name in names}
    yield from ("| Group | Calls | False alerts, % | 95% interval |", "|---|---|---|---|") if grouped else ()
    for name, group in (groups | {"all": grouped}).items():
        if rate := _alerted(group, limits):
            yield f"| {name} | {rate.cases} | {100 * rate.value:.1f} | {100 * rate.low:.1f} to {100 * rate.high:.1f} |"
