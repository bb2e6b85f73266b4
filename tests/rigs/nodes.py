"""A Ray cluster whose nodes share no data: each has its own network and mounts, and a veth to one bridge.

The caller's process is on the bridge, with a head that has no CPUs. It must have a network of its own, as
`unshare --net` gives, so nothing here can reach or change the machine's. Run as a module, this is one node.
"""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from pregel.cluster import startup

HEAD, PORT = "10.77.0.254", 6379
BRISK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 3000,
    "health_check_failure_threshold": 3,
    "task_events_report_interval_ms": 0,
    "enable_metrics_collection": False,
}


def ip(*words):
    subprocess.run(["ip", *map(str, words)], check=True)


def make_bridge():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare --net`"
    ip("link", "set", "lo", "up")
    ip("link", "add", "hub", "address", "02:00:00:00:00:fe", "type", "bridge")
    ip("address", "add", f"{HEAD}/24", "dev", "hub")
    ip("link", "set", "hub", "up")


class Nodes:
    """`folder` is empty on every node but the head. It holds the home, the inputs, and each one's cache."""

    def __init__(self, folder):
        self._folder, self._added = folder, 0
        self.live = {}  # each node's process, by its address
        os.environ |= {"RAY_TMPDIR": str(folder), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "for-tests"}
        os.environ |= {"PREGEL_RAY_ADDRESS": f"{HEAD}:{PORT}", "PREGEL_CACHE_DIR": str(folder / "cache")}
        self._head = self._start([], HEAD)
        assert self._head.stdout.readline()

    def add(self, count=1):
        started = []
        for _ in range(count):
            self._added += 1
            address = f"10.77.0.{self._added % 250 + 1}"
            script = (
                'echo && read _ && mount -t tmpfs none "$0" && mount -t tmpfs none /dev/shm'
                f" && ip address add {address}/24 dev eth0 && ip link set lo up"
                ' && ip link set eth0 up && exec "$@"'
            )
            process = self._start(["unshare", "--net", "--mount", "sh", "-c", script, self._folder], address)
            process.stdout.readline()
            ip("link", "add", _link(address), "type", "veth", "peer", "name", "eth0", "netns", process.pid)
            ip("link", "set", _link(address), "master", "hub", "up")
            print(file=process.stdin, flush=True)
            self.live[address] = process
            started.append(process)
        assert all(process.stdout.readline() for process in started)

    def sees(self, address, path):
        return Path(f"/proc/{self.live[address].pid}/root{path}").exists()

    def cut(self, address):
        """The node lives on, and nothing reaches it."""
        ip("link", "set", _link(address), "down")

    def kill(self, address):
        _kill(self.live.pop(address))

    def close(self):
        for process in (*self.live.values(), self._head):
            _kill(process)

    def _start(self, before, address):
        command = [*before, sys.executable, "-m", __spec__.name, address]
        pipe, root = subprocess.PIPE, Path(__file__).parents[2]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=root)


def _link(address):
    return f"node{address.rpartition('.')[2]}"


def _kill(process):
    for member in [process, *psutil.Process(process.pid).children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.communicate()


def serve(address):
    """Holds one node until standard input ends."""
    ready, token = os.fdopen(os.dup(1), "w"), os.environ["RAY_AUTH_TOKEN"]
    os.dup2(2, 1)
    with startup.keeping_to_loopback():  # Given its address, Ray listens there, and still probes nothing.
        os.environ["RAY_AUTH_TOKEN"] = token
        from ray._private.node import Node
        from ray._private.parameter import RayParams

        own = {"gcs_server_port": PORT, "_system_config": BRISK} if address == HEAD else {}
        params = RayParams(
            node_ip_address=address,
            num_cpus=int(address != HEAD),
            num_gpus=0,
            object_store_memory=200 << 20,
            include_dashboard=False,
            include_log_monitor=False,
            **own or {"gcs_address": f"{HEAD}:{PORT}"},
        )
        node = Node(params, head=address == HEAD, spawn_reaper=False)
        print("ready", file=ready, flush=True)
        sys.stdin.read()
        node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)


if __name__ == "__main__":
    serve(sys.argv[1])
