"""How long the questions of the web page take on a large graph, the first time and again."""

import contextlib

from benchmarks import graphs
from benchmarks.racing import Bench, duration, timed
from benchmarks.session import Session
from pregel.jobs.service import Service


def run(bench: Bench, session: Session) -> None:
    client = session.client
    graph = client.subgraph(session.stored(graphs.kronecker, bench.scale), "explored", replace=True).name
    job = client.run("label-propagation", graph, iterations=1).job.id
    hub = client.run("pagerank", graph, iterations=3, store="rank").top(1)[0][0]
    with contextlib.closing(Service(client.settings)) as service:
        questions = {
            "The map of the groups": lambda: service.result_map(job, "label", None),
            "The largest group's members": lambda: service.result_map(job, "label", 0),
            "The neighbourhood of the busiest vertex": lambda: service.neighborhood(graph, hub),
            "Completing a key": lambda: service.complete_in_graph(graph, "123", 8),
            "A filtered, sorted page of vertices": lambda: service.selection(
                graph, False, "in_degree > 1", True
            ).sorted_page("-rank", 0, 20),
            "A vertex's place in a result": lambda: service.rows(job).place(hub),
        }
        rows = [(name, *(duration(timed(ask)[0]) for _ in range(2))) for name, ask in questions.items()]
    bench.table(["Question", "First", "Again"], rows)
    client.delete_graph(graph)
