"""An alert as each kind of receiver takes it. Names go only where the format reads no markup."""

import html
from dataclasses import replace
from datetime import datetime

from pydantic_core import to_json

from monitor.alerts.records import Alert
from monitor.alerts.unstored import UnstoredAlert
from monitor.core.names import printable
from monitor.core.settings import Webhook


def withhold(alert: Alert, *, faces: bool = False, traced_names: bool = False) -> Alert:
    alert = alert if faces else replace(alert, thumbnail=None)
    return alert if traced_names else replace(alert, traced=[], contributor=None)


def event_message(event: str, at: datetime, data: object) -> str:
    return to_json({"type": event, "timestamp": at, "data": data}).decode()


def message(alert: Alert, hook: Webhook, public_url: str | None, *, is_new: bool) -> str:
    alert = withhold(alert, faces=hook.faces, traced_names=hook.traced_names)
    url = f"{public_url}/#/alerts/{alert.id}" if public_url else None
    if hook.format == "standard":
        event = "alert.created" if is_new else "alert.updated"
        return event_message(event, alert.updated_at, vars(alert) | {"url": url})
    title = f"{alert.kind.headline}{'' if is_new else ' (update)'}: alert {alert.id}"
    leads = [f"Lead from the watchlist: {lead.person}" for lead in alert.traced if lead.match]
    return _for_chat(hook, title, [*_lines(alert), *leads], url, alert.thumbnail)


def unstored_message(alert: UnstoredAlert, hook: Webhook) -> str:
    if hook.format == "standard":
        return event_message("alert.unstored", alert.created_at, alert)
    lines = [*_lines(alert), "Unmask cannot store this alert now, and sends it again when it can."]
    return _for_chat(hook, f"{alert.kind.headline}: not stored yet", lines, None, None)


def _lines(alert: Alert | UnstoredAlert) -> list[str]:
    claim = f"claims to be {alert.claims}" if alert.claims else "claims nobody"
    return [f"{alert.participant}, in {alert.call}, {claim}.", alert.reason]


def _for_chat(hook: Webhook, title: str, lines: list[str], url: str | None, thumbnail: str | None) -> str:
    lines = [printable(each) for each in lines]  # or a name could reorder the text around it
    return to_json(
        _slack(title, lines, url) if hook.format == "slack" else _teams(title, lines, url, thumbnail)
    ).decode()


def _slack(title: str, lines: list[str], url: str | None) -> object:
    def plain(text: str) -> object:
        return {"type": "plain_text", "text": html.escape(text, quote=False), "emoji": False}

    blocks = [{"type": "header", "text": plain(title)}]
    blocks += [{"type": "section", "text": plain(line)} for line in lines]
    if url:
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": f"<{url}|Open the incident>"}})
    return {"text": title, "blocks": blocks}


def _teams(title: str, lines: list[str], url: str | None, thumbnail: str | None) -> object:
    body: list[object] = [{"type": "TextBlock", "text": title, "weight": "Bolder", "size": "Medium", "wrap": True}]
    # A TextBlock reads Markdown, and a TextRun does not.
    body += [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines]
    if thumbnail:
        body.append({"type": "Image", "url": thumbnail, "altText": "The participant's face"})
    actions = [{"type": "Action.OpenUrl", "title": "Open the incident", "url": url}] if url else []
    card = {"type": "AdaptiveCard", "version": "1.2", "body": body, "actions": actions}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}
