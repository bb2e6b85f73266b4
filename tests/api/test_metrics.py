import logging

from prometheus_client.parser import text_string_to_metric_families

from pregel.jobs.events import log_event
from pregel.schema.records import Job, now


def scrape(server):
    families = text_string_to_metric_families(server.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for sample in samples
    }


def test_each_event_of_a_job_is_logged_once_and_counted(server, caplog):
    before = scrape(server)
    with caplog.at_level(logging.INFO, "pregel"):
        id = server.post("/jobs", json={"algorithm": "inbound-count"}).json()["id"]
        server.get(f"/jobs/{id}?wait=100")
        after = scrape(server)
        server.delete(f"/jobs/{id}")
    events = ["queued: inbound-count on 'wiki'", "running", "succeeded", "deleted"]
    assert sorted(line for line in caplog.messages if id in line) == sorted(f"job {id} {e}" for e in events)
    assert (after["pregel_jobs", "succeeded"], after["pregel_jobs", "queued"]) == (2, 0)
    assert after["pregel_graphs",] == 1
    for key in [
        ("pregel_job_events_total", "queued"),
        ("pregel_request_seconds_count", "POST", "/jobs", "202"),
    ]:
        assert after[key] == before.get(key, 0) + 1


def test_requests_cannot_multiply_the_series(server):
    def ask(word):
        for method, path in [("GET", f"/jobs/{word}"), ("GET", f"/{word}"), (word.upper(), "/jobs")]:
            server.request(method, path)
        scrape(server)
        return set(scrape(server))

    assert ask("purge") == ask("merge")
    assert ("pregel_request_seconds_count", "GET", "/jobs/{id}", "404") in scrape(server)


def test_a_users_text_cannot_forge_a_line_of_the_log(caplog):
    job = Job(id="1", algorithm="a", graph="g", graph_id=None, params={}, created=now())
    log_event(job, "failed", "ž\njob 2 succeeded\x1b[2J", logging.WARNING)
    assert caplog.messages == [r"job 1 failed: ž\njob 2 succeeded\x1b[2J"]
