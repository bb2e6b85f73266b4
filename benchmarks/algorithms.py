"""PageRank, components and BFS beside the peers. Every answer is checked against ours.

A peer runs in several variants, which give it what pregel gives itself: ids sorted by degree, huge pages and
a ready undirected view. The table shows its fastest variant. One peer is in memory at a time, and takes
turns with pregel.
"""

import functools
import itertools
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks import graphs, peers
from benchmarks.floor import Floor
from benchmarks.gap import Gap
from benchmarks.id_orders import IdOrder, degrees_of, id_orders
from benchmarks.measuring import cached_kronecker
from benchmarks.peers import ITERATIONS, TOLERANCE
from benchmarks.racing import Bench, Times, duration
from benchmarks.session import Run, Session

PEERS: dict[str, Any] = {
    "gap": Gap,
    "scipy": peers.Scipy,
    "floor": Floor,
    "igraph": peers.Igraph,
    "networkit": peers.NetworKit,
    "networkx": peers.Networkx,
}
# These peers take minutes to load the full graph, so they race on one that is this many scales smaller.
SMALLER = {"igraph": 2, "networkit": 2, "networkx": 6}
SOURCES = 3  # of BFS, drawn as GAP draws them. A time is the mean over them
ALLOWANCE = 0.3  # seconds that a whole call may take beyond its compute

Trial = Callable[..., float]
"""Takes pregel's answer and the job's source, if any. Runs a peer, checks it, and returns its seconds."""


class Work(NamedTuple):
    title: str
    method: str  # of the peers
    algorithm: str
    jobs: list[dict[str, Any]]  # the parameters of each
    targets: dict[str, float]  # the target for other peers is to be ahead, and the floor has none
    check: Callable[[NDArray[Any], NDArray[Any]], None]


def present(bench: Bench) -> list[str]:
    return [peer for peer in PEERS if peer in bench.peers and (peer != "gap" or bench.gap)]


def run(bench: Bench, session: Session) -> None:
    full = _Contest(bench, session, bench.scale)
    contests = {bench.scale: full}
    for peer in present(bench):
        scale = bench.scale - SMALLER.get(peer, 0)
        if scale not in contests:
            contests[scale] = _Contest(bench, session, scale)
        contests[scale].beside(peer)
    full.whole_calls()
    if "gap" in bench.peers and not bench.gap:
        bench.notes += ["GAP was left out: set GAP to a folder of its binaries.", ""]
    bench.table(["Job", "Start-up", "Compute", "Write", "Wall"], full.phases())
    variants = [row for contest in contests.values() for row in contest.variants]
    bench.table(["Work", "Peer", "Variant", "Time"], variants)


def same_components(theirs: NDArray[Any], ours: NDArray[Any]) -> None:
    """Theirs are any labels, and ours the smallest id of each component."""
    _, smallest, labels = np.unique(theirs, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(smallest[labels], ours)


def _works(sources: Iterable[int]) -> list[Work]:
    def close(theirs: NDArray[Any], ours: NDArray[Any]) -> None:
        assert np.abs(theirs - ours).sum() < 100 * TOLERANCE

    counted, converged = [{"iterations": ITERATIONS}], [{"tolerance": TOLERANCE}]
    searches = [{"source": int(source)} for source in sources]
    return [
        Work(
            f"PageRank, {ITERATIONS} iterations",
            "pagerank",
            "pagerank",
            counted,
            {"gap": 1.4, "scipy": 4},
            close,
        ),
        Work(f"PageRank to {TOLERANCE}", "converged_pagerank", "pagerank", converged, {}, close),
        Work("BFS", "bfs", "bfs", searches, {"gap": 0.5, "scipy": 2}, np.testing.assert_array_equal),
        Work(
            "Components",
            "components",
            "connected-components",
            [{}],
            {"gap": 0.7, "scipy": 3},
            same_components,
        ),
    ]


class _Contest:
    """All races on one graph."""

    def __init__(self, bench: Bench, session: Session, scale: int) -> None:
        remark = "" if scale == bench.scale else f", scale {scale}"
        self._bench, self._session = bench, session
        self._graph = session.stored(graphs.kronecker, scale)
        file = cached_kronecker(scale, bench.cache)
        self._id_orders = id_orders(file)
        sources = np.random.default_rng(1).choice(np.flatnonzero(degrees_of(file)[0]), SOURCES, replace=False)
        self._works = [work._replace(title=work.title + remark) for work in _works(sources)]
        self._threads = session.threads
        self._phases: dict[str, list[list[float]]] = defaultdict(list)
        self.variants: list[list[object]] = []

    def beside(self, peer: str) -> None:
        works = [work for work in self._works if hasattr(PEERS[peer], work.method)]
        if peer == "gap":
            for work in works:
                self._race(work, peer, self._gap_trials(work))
            return
        peers.use_threads(self._threads)
        built = [(order, PEERS[peer](order.edges())) for order in self._id_orders]
        for work in works:
            trials = {
                each.name: functools.partial(_library_trial, work, each, graph) for each, graph in built
            }
            self._race(work, peer, trials)

    def whole_calls(self) -> None:
        """Compares the whole `client.run` on a warm client with its compute."""
        for work in (work for work in self._works if work.method != "converged_pagerank"):
            if work.title not in self._phases:
                self._run(work)
                self._bench.race({"pregel": functools.partial(self._warm, work)})
            _, compute, _, wall = map(Times, zip(*self._phases[work.title], strict=True))
            title = f"{work.title}: the whole call"
            if work.algorithm == "pagerank":
                self._bench.compare(title, wall, "its compute", compute, 1 / 1.5)
            else:
                allowed = Times(seconds + ALLOWANCE for seconds in compute)
                self._bench.compare(title, wall, f"its compute + {ALLOWANCE} s", allowed, 1)

    def phases(self) -> list[list[object]]:
        return [
            [title, *(duration(statistics.median(phase)) for phase in zip(*runs, strict=True))]
            for title, runs in self._phases.items()
        ]

    def _gap_trials(self, work: Work) -> dict[str, Trial]:
        assert self._bench.gap
        views = (False, True) if work.method == "components" else (False,)
        return {
            f"{order.name}{', huge pages' * huge}{', undirected' * undirected}": getattr(
                Gap(self._bench.gap, order, self._threads, huge, undirected), work.method
            )
            for order, huge, undirected in itertools.product(self._id_orders, (True, False), views)
        }

    def _race(self, work: Work, peer: str, trials: Mapping[str, Trial]) -> None:
        answers = [run.column for run in self._run(work)]

        def theirs(trial: Trial) -> float:
            jobs = zip(answers, work.jobs, strict=True)
            return statistics.mean(
                trial(ours, *[job[key] for key in job.keys() & {"source"}]) for ours, job in jobs
            )

        ours = {"warm": functools.partial(self._warm, work)}
        if work.method == "components" and peer == "gap":
            ours = {"first": functools.partial(self._first, work)} | ours
        times = self._bench.race(
            ours | {variant: functools.partial(theirs, trial) for variant, trial in trials.items()},
            list(trials),
        )
        name = "GAP" if peer == "gap" else PEERS[peer].name
        self.variants += [[work.title, name, variant, times[variant]] for variant in trials]
        best = min(trials, key=lambda variant: times[variant].median)
        rival, target = f"{name} ({best})", work.targets.get(peer, None if peer == "floor" else 1)
        charted = name if peer not in SMALLER and work.targets else None
        self._bench.compare(work.title, times["warm"], rival, times[best], target, charted)
        if "first" in ours:
            title = _first_title(work)
            started = Times(startup + compute for startup, compute, *_ in self._phases[title])
            self._bench.compare(title, times["first"], rival, times[best], target)
            self._bench.compare("The same, with its start-up", started, rival, times[best], None)

    def _first(self, work: Work) -> float:
        """On new workers, so whatever they derive from the graph and keep is still to be made."""
        self._session.restart(work.algorithm)
        return self._recorded(_first_title(work), self._run(work))

    def _warm(self, work: Work) -> float:
        return self._recorded(work.title, self._run(work))

    def _run(self, work: Work) -> list[Run]:
        return [self._session.run(work.algorithm, self._graph, **job) for job in work.jobs]

    def _recorded(self, title: str, runs: list[Run]) -> float:
        """Keeps the phases of the jobs, and returns their compute."""
        each = [(job.timings.startup, job.timings.compute, job.timings.write, wall) for job, wall, _ in runs]
        self._phases[title].append(means := np.mean(each, axis=0).tolist())
        return float(means[1])


def _first_title(work: Work) -> str:
    return f"{work.title}, first job on the graph"


def _library_trial(work: Work, order: IdOrder, graph: Any, ours: NDArray[Any], *source: int) -> float:
    seconds, answer = getattr(graph, work.method)(*(int(order.ids[id]) for id in source))
    work.check(answer[order.ids], ours)
    return float(seconds)
