"""Says in plain words why a server gave no stream. The libraries' own words are obscure, and may hold the URL."""

import socket
import ssl

import av
import httpx
from websockets import ConnectionClosed

_DENIED = "The server refused the user, password or token."
_NO_STREAM = "The server has no stream at this address."
_NO_ANSWER = "The server did not answer in time. Check the host, the port and any firewall."
_BROKEN = "The server ended the connection."
_BY_STATUS = {401: _DENIED, 403: _DENIED, 404: _NO_STREAM}
_BY_ERROR: tuple[tuple[type[BaseException] | tuple[type[BaseException], ...], str], ...] = (
    (ssl.SSLCertVerificationError, "The server's certificate is not trusted, has expired or is for another name."),
    (ssl.SSLError, "The server does not speak TLS at this port."),
    (socket.gaierror, "The server's name is not known. Check the host."),
    (ConnectionRefusedError, "The server refused the connection. Check the host and the port."),
    ((TimeoutError, httpx.TimeoutException, av.ExitError), _NO_ANSWER),
    ((av.HTTPUnauthorizedError, av.HTTPForbiddenError), _DENIED),
    (av.HTTPNotFoundError, _NO_STREAM),
    ((ConnectionError, ConnectionClosed, EOFError), _BROKEN),
    (av.InvalidDataError, "The server sent something that is not a stream of this kind."),
)


def why_refused(status: int) -> str:
    return _BY_STATUS.get(status, f"The server answered {status}, where WHEP has 201.")


def why_unreachable(error: BaseException | None) -> str:
    """From the error itself, or else from the one that caused it."""
    while error:
        if found := next((text for kinds, text in _BY_ERROR if isinstance(error, kinds)), None):
            return found
        error = error.__cause__ or error.__context__
    return "The server gave no stream. Check the address, any password in it, and that the stream is being sent."
