"""`unmask receipt`: checks an approval's receipt or an incident's signed export, without the service or its store."""

import json
from pathlib import Path
from zipfile import is_zipfile

from monitor.core.errors import InputError
from monitor.core.receipts import check, check_sealed


def check_receipt(file: Path, key: Path) -> int:
    """Prints what it says as JSON, and returns the exit code."""
    try:
        pem = key.read_bytes()
        is_export = is_zipfile(file)
        content = check_sealed(file, pem) if is_export else check(file.read_text("utf-8-sig", "replace"), pem)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}.") from error
    print(json.dumps(content, indent=2))
    return int(not is_export and content.get("status") != "approved")
