"""The answers to input that cannot be used. They do not quote it back, since JSON may be unable to hold it."""

import json

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from monitor.core.errors import ConflictError, FullError, InputError, NotFoundError


def _refusal(detail: object, status: int, headers: dict[str, str] | None = None) -> Response:
    """In ASCII, since a message may quote half of a surrogate pair."""
    return Response(json.dumps({"detail": detail}, default=str), status, headers, "application/json")


def add_refusals(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    async def refuse(_: Request, error: InputError) -> Response:
        if isinstance(error, FullError):
            return _refusal(str(error), 503, {"Retry-After": "10"})
        status = 404 if isinstance(error, NotFoundError) else 409 if isinstance(error, ConflictError) else 422
        return _refusal(str(error), status)

    @app.exception_handler(RequestValidationError)
    async def refuse_invalid(_: Request, error: RequestValidationError) -> Response:
        causes = [{name: value for name, value in each.items() if name != "input"} for each in error.errors()]
        return _refusal(causes, 422)
