"""An incident as one signed ZIP file, for the police or a court."""

from datetime import tzinfo

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic_core import to_json

from monitor.alerts.detail import AlertDetail
from monitor.alerts.reports.pages import render
from monitor.core.receipts import seal
from monitor.store.tables import now


def report(detail: AlertDetail, exported_by: str, zone: tzinfo) -> str:
    return render("incident", zone, **vars(detail), exported_by=exported_by)


def signed_export(detail: AlertDetail, exported_by: str, zone: tzinfo, key: Ed25519PrivateKey) -> bytes:
    files = {
        "report.html": report(detail, exported_by, zone).encode(),
        "incident.json": to_json(_facts(detail), indent=1),
    }
    for kind, exhibits in (("head", detail.exhibits), ("frame", detail.full_frames)):
        for number, each in enumerate(exhibits, 1):
            name = "reference" if each.at_s is None else f"{kind}-{number}-at-{each.at_s:.1f}s"
            files[f"pictures/{name}.png"] = each.png
    return seal(files, {"incident": detail.alert.id, "exported_by": exported_by, "exported_at": now()}, key)


def _facts(detail: AlertDetail) -> dict[str, object]:
    """What the report says, for a program. Like the report, it names no lead that is not a match."""
    alert, left_out = detail.alert, ("thumbnail", "traced", "contributor", "link", "revision")
    return {name: value for name, value in vars(alert).items() if name not in left_out} | {
        "leads": [each for each in alert.traced if each.match],
        "contributor": alert.contributor if alert.contributor and alert.contributor.match else None,
        "linked_incidents": [each.id for each in detail.linked.others] if detail.linked else [],
        **{name: getattr(detail, name) for name in ("at_s", "checks", "timeline", "others", "notes", "models")},
    }
