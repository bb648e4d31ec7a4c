"""The application: its routes, middleware and error handlers, put together."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute

from polyseme.errors import PolysemeError
from polyseme.errors.wording import spelling
from polyseme.server import routes
from polyseme.server.access import Access
from polyseme.server.explorer import downloads, screens
from polyseme.server.explorer.scans import RecentScans
from polyseme.server.guard import Guard
from polyseme.server.problems import Problem, answer_error, answer_invalid_request
from polyseme.server.service import Service
from polyseme.server.spelling import FieldSpelling
from polyseme.server.workload import Workload


def new_app(service: Service, access: Access, workload: Workload) -> FastAPI:
    """Return an application that answers by `service`, within the limits of `workload`."""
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
    app.state.service = service
    app.state.workload = workload
    app.state.scans = RecentScans()

    app.add_middleware(FieldSpelling, spell_for_operator=spelling.get())
    app.add_middleware(Guard, access=access)
    app.exception_handler(PolysemeError)(answer_error)
    app.exception_handler(RequestValidationError)(answer_invalid_request)

    token_check = [Depends(access.require_token)] if access.token else []
    app.include_router(routes.without_data)
    app.include_router(routes.with_data, dependencies=token_check)
    app.include_router(screens.without_data, include_in_schema=False)
    for router in (screens.with_data, downloads.with_data):
        app.include_router(router, dependencies=token_check, include_in_schema=False)
    return app


def _operation_id(route: APIRoute) -> str:
    """Return an id such as post_change. Generated clients name their functions by it."""
    return route.endpoint.__name__
