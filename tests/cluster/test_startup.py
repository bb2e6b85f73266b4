"""A private Ray is kept quiet through names that Ray does not promise to keep."""

import inspect
import ipaddress

import psutil

from pregel import cluster


def test_ray_still_goes_through_the_private_names_that_are_replaced():
    from ray._private import node, ray_constants, services, worker

    head = inspect.getsource(node.Node.start_head_processes)
    assert "self.start_api_server(" in head
    assert "self.start_monitor(" in head
    assert hasattr(ray_constants, "ENABLE_RAY_CLUSTER")
    assert "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" in inspect.getsource(ray_constants)
    assert "_global_node.kill_all_processes(" in inspect.getsource(worker)
    assert "target=listen_error_messages" in inspect.getsource(worker.connect)
    assert "services.get_node(" in inspect.getsource(node.Node.__init__)
    assert list(inspect.signature(services.get_node).parameters) == ["gcs_address", "node_id"]
    killing = inspect.signature(node.Node.kill_all_processes).parameters
    assert {"check_alive", "allow_graceful", "wait"} <= killing.keys()


def test_a_private_ray_has_no_dashboard_or_autoscaler_and_listens_on_loopback(ray_session):
    from ray._private import worker

    started = dict(worker._global_node.live_processes())
    assert {"gcs_server", "raylet"} <= started.keys()
    assert not {"dashboard", "monitor", "log_monitor"} & started.keys()
    assert [node.address for node in cluster.nodes()] == ["127.0.0.1"]
    processes = [psutil.Process(process.pid) for process in started.values()]
    hosts = {socket.laddr.ip for process in processes for socket in process.net_connections("tcp")}
    assert hosts
    assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
