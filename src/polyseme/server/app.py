"""The routes. Each query is a GET with parameters, or a POST with JSON."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any, get_type_hints

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from polyseme.errors import NotFoundError, PolysemeError, StoreError
from polyseme.results.base import Result
from polyseme.results.store import Info
from polyseme.server.access import Access, Guard
from polyseme.server.explorer import explorer_routes
from polyseme.server.service import Service
from polyseme.server.workload import Workload


class Problem(BaseModel):
    detail: str


def new_app(service: Service, access: Access, workload: Workload) -> FastAPI:
    app = FastAPI(
        title="Polyseme",
        version=version("polyseme"),
        docs_url=None,  # FastAPI's own documentation pages load their scripts from other sites
        redoc_url=None,
        responses={
            "4XX": {"model": Problem, "description": "The request is refused."},
            503: {"model": Problem, "description": "The store or a limit prevents an answer."},
        },
        generate_unique_id_function=_operation_id,
    )
    # This only describes the token. The guard checks it.
    guarded = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))] * bool(access.token))
    app.add_middleware(Guard, access=access)
    app.exception_handler(PolysemeError)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)

    @app.get("/health")
    def health() -> dict[str, str]:
        """Succeeds as long as the store opens."""
        # This runs in FastAPI's own threads, which the workload never occupies.
        service.store.view()
        return {"status": "ok"}

    @guarded.get("/info", response_model=Info)
    async def info(request: Request) -> Response:
        """Counts, the encoder and the views."""
        return await workload.answer(
            request, workload.summaries, lambda: _as_json(service.store.info())
        )

    queries = service.neighbors, service.disambiguate, service.change
    for answer in (*queries, service.timeline, service.explain):
        _add_query(guarded, answer, service, workload)
    app.include_router(guarded)
    app.include_router(explorer_routes(service, workload), include_in_schema=False)
    return app


def _operation_id(route: APIRoute) -> str:
    """Such as post_change: generated clients name their functions by it."""
    return "_".join([*(route.methods or ()), route.name]).lower()


def _add_query(
    routes: APIRouter, answer: Callable[[Any], Result], service: Service, workload: Workload
) -> None:
    asked, given = get_type_hints(answer).values()
    for method, kind in (("GET", Annotated[asked, Query()]), ("POST", asked)):

        async def route(request: Request, question: Any) -> Response:
            lane = await workload.lane_for(question, service.store)
            return await workload.answer(request, lane, lambda: _as_json(answer(question)))

        route.__annotations__["question"] = kind
        about = {"name": answer.__name__, "description": answer.__doc__, "response_model": given}
        routes.add_api_route(f"/{answer.__name__}", route, methods=[method], **about)


def _as_json(result: Result) -> Response:
    return Response(msgspec.json.encode(result.to_dict()), media_type="application/json")


def _refused(_: Request, error: PolysemeError) -> Response:
    status = 404 if isinstance(error, NotFoundError) else 400
    return _error(503 if isinstance(error, StoreError) else status, str(error))


def _malformed(_: Request, error: RequestValidationError) -> Response:
    causes = (
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()[:5]
    )
    return _error(422, " ".join(causes))


def _error(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
