"""A job that can be held in an endless compiled loop, and the processes that coordinate it."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import scipy.sparse

from tests.interfaces import until

SNARE = Path(__file__).with_name("snare")


def random_matrix(vertices):
    matrix = scipy.sparse.random_array((vertices, vertices), density=5 / vertices, rng=1, format="csr")
    matrix.data[:] = 1
    return matrix


def assert_right(client, job, matrix):
    """The job has scipy's answer, and the very bits of a run that nothing disturbed."""
    expected = np.ones(matrix.shape[0])
    for _ in range(9):
        expected = 1 + matrix.T @ expected / 7
    found = client.result(job).to_dict()
    np.testing.assert_allclose([found[key] for key in range(len(expected))], expected, rtol=1e-12)
    assert found == client.run("snared", graph=job.graph).to_dict()


def caught(client):
    """The newest job, once its workers are in the endless loop. Earlier, they may be busy compiling."""

    def spinning():
        for job in client.jobs()[:1]:
            assert job.status != "failed", job.error
            if job.status == "running" and job.workers:
                workers = [psutil.Process(worker.pid) for worker in job.workers]
                if job.supersteps == 6 and all(worker.cpu_percent(0.2) > 5 for worker in workers):
                    again = client.job(job)
                    return again if again.supersteps == job.supersteps else None
        return None

    job = until(spinning, 100)
    assert job.compiled
    return job


@contextlib.contextmanager
def running(*command, env=None):
    """A process that leads its own group, as a terminal's commands do."""
    with subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | (env or {}),
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        try:
            yield process
        finally:
            with all_ending(family(process) if process.poll() is None else [], patience=0):
                process.kill()


def family(process):
    return psutil.Process(process.pid).children(recursive=True)


@contextlib.contextmanager
def all_ending(processes, patience=15):
    """The processes must end by themselves after the block. None outlives it in any case."""
    try:
        yield
        if patience:
            with contextlib.suppress(AssertionError):
                until(lambda: not any(map(_alive, processes)), patience)
            left = [process.cmdline()[:3] for process in processes if _alive(process)]
            assert not left, left
    finally:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def _alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
