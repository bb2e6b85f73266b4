"""The one place that talks to Ray. Importing it does not import Ray.

A `Connection` leases warm actors of any plain class, and `run_tasks` spreads plain functions over the nodes.
Nothing here knows what either of them computes.
"""

from pregel.cluster.actors import Actor, Pending
from pregel.cluster.connection import Connection, every_cpu, nodes, on_disconnect, ray_is_running
from pregel.cluster.failures import WorkerLost
from pregel.cluster.gate import POLL_SECONDS, RayEnded
from pregel.cluster.lease import Host, Lease
from pregel.cluster.placement import Demand, Node
from pregel.cluster.tasks import LESS_MEMORY, run_tasks
