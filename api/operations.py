"""A route for each operation that writes a graph. They are all made from the operations' models."""

import inspect
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from pregel.jobs.inputs import Inputs
from pregel.operations import models
from pregel.operations.models.jobs import RunOptions
from pregel.schema.options import Options
from pregel.schema.records import Graph, Job
from pregel.schema.spelling import spelled

from .arguments import Caller, GraphName, IdempotencyKey, SubmittingService, TheService, idempotency_of
from .files import FileRequests
from .jobs import accepted
from .problems import QUEUEING

_QUEUES = "It queues a job, whose `summary` will be the graph."

router = APIRouter(tags=["graphs"])
_options: dict[str, type[Options]] = {
    "run": RunOptions,
    "match": models.Match,
    **models.GRAPH_OPERATIONS,
    **models.COLUMN_CHANGES,
}


@router.get("/operations")
def list_operations() -> dict[str, dict[str, Any]]:
    """The JSON schema of each operation's options. The web page makes its forms from these."""
    return {verb: model.model_json_schema() for verb, model in _options.items()}


def _graph_name(name: GraphName) -> str:
    return name


def _add_file_route(model: type[models.FileOperation]) -> None:
    requests = FileRequests(model)
    _options[model.verb] = requests.options

    async def submit(
        service: TheService,
        caller: Caller,
        name: Annotated[str | None, Depends((lambda: None) if model is models.Ingest else _graph_name)],
        request: Request,
        response: Response,
        idempotency_key: IdempotencyKey = None,
    ) -> Job:
        return accepted(await requests.submit(service, request, name, idempotency_key), response, caller)

    _post(model, _QUEUES, status_code=202, responses=QUEUEING, openapi_extra=requests.openapi())(submit)


def _add_job_route(model: type[models.GraphOperation]) -> None:
    def submit(
        service: SubmittingService,
        caller: Caller,
        name: GraphName,
        body: models.GraphOperation,
        response: Response,
        idempotency_key: IdempotencyKey = None,
    ) -> Job:
        sent = idempotency_of(idempotency_key, model.verb, name, body)
        return accepted(service.make_graph(body, Inputs(), name, sent), response, caller)

    submit.__annotations__["body"] = model
    _post(model, _QUEUES, status_code=202, responses=QUEUEING)(submit)


def _add_column_route(model: type[models.ColumnChange]) -> None:
    def change(service: TheService, caller: Caller, name: GraphName, body: models.ColumnChange) -> Graph:
        return spelled(service.change_column(name, body), caller)

    change.__annotations__["body"] = model
    _post(model, "It gives the graph's new version.")(change)


def _post(model: type[models.GraphOperation | models.ColumnChange], answer: str, **route: Any) -> Any:
    path = "/graphs" if model is models.Ingest else f"/graphs/{{name}}/{model.verb}"
    description = f"{inspect.getdoc(model)}\n\n{answer}"
    return router.post(path, name=model.verb.replace("-", "_"), description=description, **route)


for _model in (models.GRAPH_OPERATIONS | models.COLUMN_CHANGES).values():
    if issubclass(_model, models.FileOperation):
        _add_file_route(_model)
    elif issubclass(_model, models.GraphOperation):
        _add_job_route(_model)
    else:
        _add_column_route(_model)
