"""How long the questions of the web page take on a large graph, the first time and again."""

import functools
import statistics

import httpx

from benchmarks import graphs
from benchmarks.racing import Bench, duration, timed
from benchmarks.session import Session
from tests.interfaces import serving


def run(bench: Bench, session: Session) -> None:
    client = session.client
    graph = client.subgraph(session.stored(graphs.kronecker, bench.scale), "explored", replace=True).name
    labelled = client.run("label-propagation", graph, iterations=1)
    job = labelled.job.id
    hub = client.run("pagerank", graph, iterations=3, store="rank").top(1)[0][0]
    largest = statistics.mode(labelled.to_dict().values())
    questions = {
        "The map of the groups": f"jobs/{job}/map?by=label",
        "The largest group's members": f"jobs/{job}/group?by=label&group={largest}",
        "The neighbourhood of the busiest vertex": f"graphs/{graph}/neighborhood?vertex={hub}",
        "Completing a key": f"graphs/{graph}/keys?text=123",
        "A filtered, sorted page of vertices": (
            f"graphs/{graph}/vertices?where=in_degree>1&degrees=true&order_by=-rank&limit=20"
        ),
        "A vertex's place in a result": f"jobs/{job}/place?vertex={hub}",
    }
    with serving(home=session.home) as url, httpx.Client(base_url=url, timeout=None) as server:

        def ask(path: str) -> str:
            seconds, answer = timed(functools.partial(server.get, path))
            answer.raise_for_status()
            return duration(seconds)

        rows = [(name, ask(path), ask(path)) for name, path in questions.items()]
    bench.table(["Question", "First", "Again"], rows)
    client.delete_graph(graph)
