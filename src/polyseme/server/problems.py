"""Errors as responses: a status, and a JSON object whose `detail` names the cause."""

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel

from polyseme.errors import NotFoundError, PolysemeError, StoreError

_MOST_FAULTS_NAMED = 5


# The body of every error. A docstring here would be published in /openapi.json.
class Problem(BaseModel):
    detail: str


def problem_response(status: int, detail: str) -> Response:
    """Return an error's response."""
    # The detail may quote a request, whose JSON can spell half of a surrogate pair.
    encodable = detail.encode(errors="replace").decode()
    return JSONResponse({"detail": encodable}, status)


def answer_error(_: Request, error: PolysemeError) -> Response:
    """Return the response to an error that the API raised."""
    if isinstance(error, StoreError):
        return problem_response(503, str(error))
    if isinstance(error, NotFoundError):
        return problem_response(404, str(error))
    return problem_response(400, str(error))


def answer_invalid_request(_: Request, error: RequestValidationError) -> Response:
    """Return the response to a request that does not fit its model, naming the faulty fields."""
    causes = []
    for fault in error.errors()[:_MOST_FAULTS_NAMED]:
        field = ".".join(str(part) for part in fault["loc"])
        causes.append(f"{field}: {fault['msg']}.")
    return problem_response(422, " ".join(causes))
