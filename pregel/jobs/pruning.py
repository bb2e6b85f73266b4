"""Deletes old jobs, with their results, and the versions of graphs that only they kept."""

from pregel.jobs.events import log_event
from pregel.jobs.home import Home
from pregel.operations.models import Prune
from pregel.schema.records import Pruned, now


def prune(home: Home, request: Prune) -> Pruned:
    """A graph that has a name is never pruned, and neither is a job that is queued or running."""
    store, moment = home.store, now()
    if not store.file.exists():
        return Pruned(jobs=[], graph_versions=[], dry_run=request.dry_run)
    with store.writing():
        jobs = store.jobs(0, -1).items
        old = [j for j in jobs if not j.active and moment - (j.finished or j.created) >= request.age]
        ids = [job.id for job in old]
        gone = set(ids)
        kept = {job.graph_id for job in jobs if not job.final and job.id not in gone} | set(store.graph_ids())
        versions = sorted({job.graph_id for job in old if job.graph_id and not job.final} - kept)
        for job in () if request.dry_run else old:
            store.remove_job(job.id)
            log_event(job, "deleted")
    if not request.dry_run:
        home.collect_garbage()
    return Pruned(jobs=ids, graph_versions=list(map(str, versions)), dry_run=request.dry_run)
