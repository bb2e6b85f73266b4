"""Spells the mentions of options in records and errors, as they leave through an interface."""

from typing import Any, cast

from pydantic import BaseModel

from pregel.errors import PregelError
from pregel.schema.mentions import Interface, field_of, spell
from pregel.schema.previews import Preview, Question, Trial
from pregel.schema.records import Graph, Job, Page, T


def spell_error(error: PregelError, interface: Interface) -> None:
    error.field = error.field or field_of(str(error))
    error.args = (spell(str(error), interface),)


def spelled(answer: T, interface: Interface) -> T:
    """A copy of a record, or of a list or page of records. Anything else is returned as it is."""
    update: dict[str, Any]
    match answer:
        case list():
            return cast(T, [spelled(item, interface) for item in answer])
        case Page():
            update = {"items": spelled(answer.items, interface)}
        case Graph():
            update = {"report": _spelled_report(answer.report, interface)}
        case Preview(question=str(question)):
            update = {"question": spell(question, interface)}
        case Trial():
            update = {"questions": spelled(answer.questions, interface)}
        case Question():
            update = {"text": spell(answer.text, interface)}
        case Job():
            update = _spelled_report({"warnings": answer.warnings}, interface)
            if answer.error:
                update["error"] = spell(answer.error, interface)
                update["error_field"] = answer.error_field or field_of(answer.error)
            if answer.makes_graph and answer.summary:
                report = _spelled_report(answer.summary["report"], interface)
                update["summary"] = answer.summary | {"report": report}
        case _:
            return answer
    return cast(T, cast(BaseModel, answer).model_copy(update=update))


def _spelled_report(report: dict[str, Any], interface: Interface) -> dict[str, Any]:
    if not report.get("warnings"):
        return report
    return report | {"warnings": [spell(warning, interface) for warning in report["warnings"]]}
