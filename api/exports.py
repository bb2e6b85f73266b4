"""Routes that give a graph's vertices or edges as a file, which is named after the graph."""

from typing import Annotated, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from pregel.jobs import formats
from pregel.jobs.service import Service
from pregel.operations import models
from pregel.schema.mentions import Interface, spell

from . import tickets
from .arguments import Caller, GraphName, TheService, in_query
from .jobs import PARQUET, Link, LinkRequest, attachment, binary

Side = Literal["vertices", "edges"]

router = APIRouter(tags=["graphs"], prefix="/graphs/{name}")


class RowsLinkRequest(LinkRequest):
    """The options mean what they do in the query of `/vertices` and `/edges`."""

    where: str | None = None
    columns: str | None = None
    order_by: str | None = None


def _add_routes(side: Side, model: type[models.Rows]) -> None:
    def csv(service: TheService, name: GraphName, request: models.Rows, raw: bool = False) -> Response:
        """Unless `raw`, text that a spreadsheet would run gets a leading ', and `Pregel-Warning` says so."""
        warning = None if raw else _formula_warning(service, name, request, "rest")
        response = _file(service, name, side, request, ".csv", "text/csv", raw)
        if warning:
            response.headers["Pregel-Warning"] = warning
        return response

    def parquet(service: TheService, name: GraphName, request: models.Rows) -> Response:
        return _file(service, name, side, request, ".parquet", PARQUET)

    def link(service: TheService, caller: Caller, name: GraphName, request: RowsLinkRequest) -> Link:
        """An address of these rows as a file, which needs no token for a minute."""
        query = request.model_dump(exclude={"format", "raw"}, exclude_none=True)
        rows, warning = model(**query), None
        if request.format == "csv" and not request.raw:
            warning = _formula_warning(service, name, rows, caller)
        else:
            service.graphs.table(name, rows)  # A mistake is refused now, and not in the download.
        path = f"/graphs/{name}/{side}.{request.format}"
        query["ticket"] = tickets.issue(path, query.items())
        return Link(url=f"{quote(path[1:])}?{urlencode(query)}{'&raw=true' * request.raw}", warning=warning)

    for route, media_type in ((csv, "text/csv"), (parquet, PARQUET)):
        route.__annotations__["request"] = Annotated[model, in_query(model)]
        suffix, responses = route.__name__, binary(media_type)
        router.get(
            f"/{side}.{suffix}",
            name=f"download_{side}_{suffix}",
            response_class=Response,
            responses=responses,
        )(route)
    router.post(f"/{side}/links", name=f"link_to_{side}")(link)


def _file(
    service: Service,
    name: str,
    side: Side,
    rows: models.Rows,
    suffix: str,
    media_type: str,
    raw: bool = False,
) -> Response:
    reader = service.graphs.table(name, rows)
    headers = attachment(f"{name}-{side}", suffix)
    return StreamingResponse(formats.encode(reader.schema, reader, suffix, raw), 200, headers, media_type)


def _formula_warning(service: Service, name: str, rows: models.Rows, caller: Interface) -> str | None:
    warning = formats.formula_warning(sum(map(formats.count_formulas, service.graphs.table(name, rows))))
    return warning and spell(warning, caller)


_add_routes("vertices", models.Vertices)
_add_routes("edges", models.Edges)
