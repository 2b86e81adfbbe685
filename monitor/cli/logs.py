"""The service's log as one JSON object a line, for a SIEM."""

import logging
from datetime import UTC, datetime

from pydantic_core import to_json

from monitor.store.audit import siem


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": datetime.fromtimestamp(record.created, UTC), "level": record.levelname.lower()}
        entry |= {"logger": record.name, "message": record.getMessage(), **getattr(record, "fields", {})}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return to_json(entry, ensure_ascii=True).decode()


def log_as_json() -> None:
    """Alerts and audit entries join the warnings and errors on standard error."""
    for handler in logging.getLogger().handlers:
        handler.setFormatter(JsonLines())
    siem.setLevel(logging.INFO)
