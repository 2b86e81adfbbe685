"""The names of people, calls and participants."""

import unicodedata

from monitor.errors import InputError

MOST_CHARACTERS = 200


def clean_name(name: str) -> str:
    cleaned = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(cleaned) <= MOST_CHARACTERS or any(unicodedata.category(each) in ("Cc", "Cs") for each in cleaned):
        raise InputError(f"{name[:40]!r}: a name needs 1 to {MOST_CHARACTERS} characters, and no control characters.")
    return cleaned


def name_key(name: str) -> str:
    """Equal for names that differ only in case or spacing."""
    return clean_name(name).casefold()
