"""Checks a request to run a program against its graph, before there is a job."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from pregel.engine.results.stored import StoredResult
from pregel.errors import BadParameter, UnknownVertex
from pregel.graph.keys import Keys
from pregel.graph.part import Part, open_part
from pregel.graph.stored import StoredGraph
from pregel.jobs import column_parameters, parts, required_texts
from pregel.jobs.home import Home
from pregel.jobs.versions import refuse_taken_name
from pregel.operations import results
from pregel.operations.models import Run
from pregel.program import GraphSize, misspellings, parameters
from pregel.program.code import Code, describe_error, refusal
from pregel.schema.mentions import field, option
from pregel.schema.records import Graph, Job, now
from pregel.storage.owners import new_id


class CheckedRun(NamedTuple):
    job: Job
    part: Part
    cells: dict[str, pa.RecordBatch]  # by id, for the parameters that the engine cannot read from the graph


def check_run(
    request: Run, code: Code, graph: Graph, home: Home, result_of: Callable[[str], StoredResult]
) -> CheckedRun:
    """`result_of` opens the result of a job, for a parameter that names one."""
    whole = home.graph(graph.id)
    part_options = request.model_dump(include=parts.OPTIONS, exclude_defaults=True)
    part = parts.choose(whole, **part_options)
    seen = open_part(whole.folder, part)
    columns = column_parameters.bind(code, request.params, seen, result_of)
    params = _checked_parameters(code, columns.params, whole, seen)
    required_texts.check(code, params, whole)
    _check_outputs(request, code, params, whole, home)
    warnings = misspellings.warnings_for(code.name, code.declaration, params) + columns.warnings
    if params.get("weighted") is True and not (graph.weighted or params.get("weight")):
        warnings.append(f"weighted=true changes nothing, since {graph.name!r} has no weights")
    job = Job(
        id=new_id(),
        algorithm=code.name,
        graph=graph.name,
        graph_id=graph.id,
        lineage=whole.lineage,
        params=params,
        part=part_options,
        warnings=warnings + _warnings_before_start(code, params, seen),
        created=now(),
    )
    return CheckedRun(job, part, columns.cells)


def _checked_parameters(
    code: Code, given: Mapping[str, Any], whole: StoredGraph, part: StoredGraph
) -> dict[str, Any]:
    """Tells a key that the filter left out from one that the graph lacks."""
    params = parameters.check(code, given, Keys(whole))
    if part.vertices == whole.vertices:
        return params
    try:
        return parameters.check(code, params, Keys(part))
    except UnknownVertex as error:
        cause = str(error).partition(";")[0]
        raise BadParameter(f"of those that pass {field('vertices')}, {cause}") from None


def _check_outputs(request: Run, code: Code, params: dict[str, Any], graph: StoredGraph, home: Home) -> None:
    row, left_out = code.declaration.row, code.declaration.columns_left_out(params)
    columns = [name for name in row.columns if name not in left_out] if row else []
    if request.store is not None:
        results.stored_names(graph, results.Storing(code.name, request.store, request.replace), columns)
    if request.save_graph is not None:
        refuse_taken_name(home, request.save_graph, request.replace, "save_graph")
        results.check_saved_names(graph, code.name, columns, request.replace)
    elif request.replace and request.store is None:
        raise BadParameter(
            f"{option('replace', True)} goes only with {option('store')} or {option('save_graph')}"
        )


def _warnings_before_start(code: Code, params: dict[str, Any], graph: StoredGraph) -> list[str]:
    if not (method := code.declaration.roles.get("before_start")):
        return []
    program = code.declaration.instance(parameters.arguments(code, params, Keys(graph)))
    edges, histograms = graph.size()
    degrees = list(map(sum, itertools.zip_longest(*histograms, fillvalue=0)))
    try:
        warning = getattr(program, method)(GraphSize(graph.vertices, edges, degrees))
    except BadParameter as error:
        raise refusal(code.name, error) from None
    except Exception as error:
        raise BadParameter(f"{code.name}: {describe_error(error)}") from None
    return [f"{code.name} {warning}"] if warning else []
