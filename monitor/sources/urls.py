"""The addresses that may be pulled."""

import re
from urllib.parse import parse_qsl, urlsplit

from monitor.core.errors import InputError

WHEP_SCHEMES = ("http", "https")
SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "srt", *WHEP_SCHEMES)
_SRT_OPTIONS = ("streamid", "passphrase", "pbkeylen", "latency")  # others could make it listen, not call
_MOST_CHARACTERS = 2000


def check_url(url: str) -> str:
    """Returns it with its scheme in lower case, as FFmpeg needs."""
    url = url.strip()
    if len(url) > _MOST_CHARACTERS or not re.fullmatch(r"[!-~]+", url) or re.search(r"""['"\\]""", url):
        raise InputError("The URL may hold no space, quote, backslash or letter outside ASCII. Percent-encode them.")
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError as error:
        raise InputError("The URL's host or port cannot be read.") from error
    if parts.scheme not in SCHEMES or not host:
        schemes = ", ".join(SCHEMES)
        raise InputError(f"The URL must name a host, and begin with one of {schemes}. The last two are WHEP.")
    if parts.scheme == "srt":
        # A stream id often begins with "#!", which FFmpeg does not take for the start of a fragment.
        options = {name for name, _ in parse_qsl(url.partition("?")[2], keep_blank_values=True)}
        if not port or not options <= set(_SRT_OPTIONS):
            raise InputError(f"An SRT URL needs a port, and may have only the options {', '.join(_SRT_OPTIONS)}.")
    return parts.scheme + url[len(parts.scheme) :]


def shown_url(url: str) -> str:
    """The server alone. A password, a query or an RTMP path may be a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
