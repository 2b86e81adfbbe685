"""The words in which the dashboard, the reports and the spreadsheets all say one thing."""

from datetime import datetime, tzinfo

from monitor.alerts.records import Kind

CHECKS = {"identity": "Not the claimed person", "swap": "Face swap", "morph": "Morphed reference"}
_LABELS = {str(kind): kind.headline for kind in Kind} | {"matched": "Only matched"}
_DEEDS = {
    "held": "placed a legal hold",
    "released": "released the legal hold",
    "raised": "raised it to a more severe verdict",
    "comment": "commented",
}


def label(code: str) -> str:
    """Of a verdict, a kind of alert or a status."""
    return _LABELS.get(code) or code.replace("_", " ").capitalize()


def deed(action: str, text: str) -> str:
    """What the author of a note did."""
    match action:
        case "status":
            return {"open": "reopened it", "false_alert": "marked it a false alert"}.get(text, f"marked it {text}")
        case "assigned":
            return f"assigned it to {text}" if text else "unassigned it"
        case "corrected":
            return f"corrected the claim to {text or 'nobody'}"
        case _:
            return _DEEDS[action]


def one_in(rate: float) -> str:
    if rate < 1e-6:
        return "fewer than 1 in a million"
    return f"{rate:.0%}" if rate >= 0.1 else f"1 in {float(f'{1 / rate:.2g}'):,.0f}"


def local_time(at: datetime, zone: tzinfo) -> str:
    """With its offset, since a zone's abbreviation can mean several zones."""
    local = at.astimezone(zone)
    return f"{local:%Y-%m-%d %H:%M:%S} UTC{local.isoformat()[-6:] if local.utcoffset() else ''}"
