"""Holds a Ray cluster of three nodes on loopback, each with one CPU, until standard input ends.

Prints what a client needs in its environment. Then answers each line: `free` with the number of free
CPUs, `take` and `give` by holding and releasing them all, `kill` by killing the last node.
"""

import json
import os
import sys
import tempfile

from pregel.cluster import startup

answers, sys.stdout = sys.stdout, sys.stderr  # Ray prints when a node dies

NODE = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 100 << 20}
BRISK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "debug_dump_period_milliseconds": 500,
}

with startup.keeping_to_loopback(), tempfile.TemporaryDirectory(dir="/tmp") as temporary:
    os.environ["RAY_TMPDIR"] = temporary  # Ray notes the cluster's address there, whatever `temp_dir` says
    folder = f"{temporary}/ray"
    import ray
    from ray.cluster_utils import Cluster
    from ray.util.placement_group import placement_group, remove_placement_group

    head = NODE | {"include_dashboard": False, "temp_dir": folder, "_system_config": BRISK}
    nodes = Cluster(initialize_head=True, head_node_args=head)
    last = [nodes.add_node(**NODE) for _ in range(2)][-1]
    ray.init(address=nodes.address, log_to_driver=False)
    env = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
    print(json.dumps([env | {"PREGEL_RAY_ADDRESS": nodes.address}, folder]), file=answers, flush=True)
    for order in map(str.strip, sys.stdin):
        if order == "take":
            group = placement_group([{"CPU": 1}] * 3)
            assert group.wait(30)
        elif order == "give":
            remove_placement_group(group)
        elif order == "kill":
            nodes.remove_node(last, allow_graceful=False)
        print(ray.available_resources().get("CPU", 0), file=answers, flush=True)
    ray.shutdown()
    for node in nodes.list_all_nodes():
        node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)
