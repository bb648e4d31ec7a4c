"""One request on its way to an answer."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from polyseme.api.serving import is_too_wide_to_index
from polyseme.server.requests import (
    ChangeQuestion,
    DiscoverQuestion,
    NeighborsQuestion,
    Question,
    SenseQuestion,
)
from polyseme.server.service import Service
from polyseme.server.workload import Kind, Work, Workload


@dataclass(frozen=True)
class Call:
    """A request, with the service that answers it and the workload in which it takes its turn."""

    request: Request
    service: Service
    workload: Workload

    async def run(self, kind: Kind, work: Work) -> Response:
        """Run `work` in its turn among work of its kind, and return its response."""
        return await self.workload.answer(self.request, kind, work)

    async def kind_of(self, question: Question) -> Kind:
        """Return the kind of work that it takes to answer `question`."""
        match question:
            case ChangeQuestion(words=None, examples=0):  # with examples it is only refused
                return Kind.SCANS
            case DiscoverQuestion():
                return Kind.SCANS
            case NeighborsQuestion(exact=False, within=None, word=None):
                store = self.service.store
                # In a thread, because it reads the manifest.
                reads_all = await run_in_threadpool(is_too_wide_to_index, store, question.view)
                return Kind.ANALYSES if reads_all else Kind.LOOKUPS
            case NeighborsQuestion(exact=False, within=None) | SenseQuestion(within=None):
                return Kind.LOOKUPS
            case _:
                return Kind.ANALYSES


async def _current_call(request: Request) -> Call:
    return Call(request, request.app.state.service, request.app.state.workload)


# FastAPI fills in a route's parameter of this type.
CurrentCall = Annotated[Call, Depends(_current_call)]
