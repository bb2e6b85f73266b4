"""Shuts Ray down and closes clients in awkward orders. It prints what it saw at each stage as a line of JSON.

Its arguments are a dump and the folder of the tests' programs.
"""

import json
import os
import sys
import time

import ray

from pregel import PregelClient
from pregel.mapreduce import map_reduce

init, starts = ray.init, []


def init_unless_by_itself(**options):
    """Ray starts itself by calling this without options, and such a Ray would reach for the network."""
    if not options:
        print("Ray started itself", file=sys.stderr, flush=True)
        os._exit(1)
    starts.append(options["address"])
    return init(**options)


def report(stage, outcome):
    print(json.dumps([stage, len(starts), outcome]), flush=True)


def count(client):
    return client.run("inbound-count", workers=1).to_dict()


ray.init = init_unless_by_itself
settings = {"engine": "ray", "program_dir": sys.argv[2]}
with PregelClient(engine="inline") as inline:
    inline.ingest(sys.argv[1])

first = PregelClient(**settings)
report("first job", count(first))
ray.shutdown()
report("after a shutdown", count(first))

second = PregelClient(**settings)
report("beside another client", count(second))
first.close()
report("after the other has closed", count(second))
report("map and reduce", dict(map_reduce("aba", lambda letter: [(letter, 1)], lambda _, ones: sum(ones))))

job = second.submit("tally", rounds=10**9, pause=0.01, max_supersteps=100, checkpoint_every=2, workers=1)
while (job := second.job(job)).active and job.supersteps < 3:
    time.sleep(0.01)
ray.shutdown()
job = second.wait(job)
report("shut down during a job", [job.status, job.error])

third = PregelClient(**settings)
second.close()
job = third.wait(third.resume(job))
report("resumed by a new client", [job.status, job.supersteps, job.resumed_from >= 2])
sys.stdin.readline()  # The test lists our processes here, and the last client is left for the exit to close.
