"""The OpenAPI schema, and requests made from it. FUZZ_EXAMPLES sets how many for each route."""

import os
import re

import hypothesis
import jsonschema_rs
import pytest
import schemathesis
from hypothesis import strategies as st
from schemathesis import checks
from schemathesis.specs.openapi import checks as conformance

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 4))
UNSPELLED_MENTION = re.compile("\ufdd0[a-z]+\ufdd2".encode())
CHECKS = [
    checks.not_a_server_error,
    conformance.status_code_conformance,
    conformance.content_type_conformance,
    conformance.response_schema_conformance,
]


def test_records_have_examples_that_fit_them(server):
    components = server.get("/openapi.json").json()["components"]
    for name in ("Run", "Resume", "Job", "Graph", "Superstep", "Algorithm", "Neighbor"):
        [example] = components["schemas"][name]["examples"]
        jsonschema_rs.validate({"$ref": f"#/components/schemas/{name}", "components": components}, example)


@pytest.mark.slow
@pytest.mark.timeout(240 + 10 * EXAMPLES)
def test_no_generated_request_gets_a_500_or_an_undocumented_answer(server):
    job = server.post("/jobs", json={"algorithm": "inbound-count"}).json()["id"]
    assert server.get(f"/jobs/{job}?wait=100").json()["status"] == "succeeded"
    schema = schemathesis.openapi.from_url(str(server.base_url.join("/openapi.json")))
    operations = [found.ok() for found in schema.get_all_operations()]
    statuses = set()
    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):

        @hypothesis.seed(1)
        @hypothesis.settings(
            max_examples=EXAMPLES,
            deadline=None,
            database=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(st.one_of(*map(operation.as_strategy, modes(operation))), st.booleans())
        def ask(case, made_up):
            if not made_up:  # else nearly all would end at "no such job"
                real = {"id": job, "name": "wiki", "table": "links"}
                case.path_parameters = {name: real[name] for name in case.path_parameters}
                if isinstance(case.body, dict) and "algorithm" in case.body:
                    case.body |= {"algorithm": "inbound-count", "graph": "wiki"}
            response = case.call_and_validate(checks=CHECKS)
            assert not UNSPELLED_MENTION.search(response.content)
            statuses.add(response.status_code)

        ask()
    assert {200, 404, 422} <= statuses


def modes(operation):
    """A route that takes nothing cannot be asked wrongly."""
    takes_input = operation.query or operation.body
    return schemathesis.GenerationMode if takes_input else [schemathesis.GenerationMode.POSITIVE]
