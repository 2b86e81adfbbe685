"""`unmask receipt`: checks an approval's receipt, without the service or its store."""

import json
from pathlib import Path

from monitor.core.errors import InputError
from monitor.core.receipts import check


def check_receipt(file: Path, key: Path) -> int:
    """Prints what it says as JSON, and returns the exit code."""
    try:
        receipt, pem = file.read_text(encoding="utf-8-sig", errors="replace"), key.read_bytes()
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    content = check(receipt, pem)
    print(json.dumps(content, indent=2))
    return int(content["status"] != "approved")
