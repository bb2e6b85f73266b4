import os
import signal
import time

import psutil
import pytest

from pregel.errors import BadInput, ClusterError
from pregel.mapreduce.runner import Runner
from pregel.process.listener import Listener, Stopped
from pregel.settings import Settings


@pytest.fixture(params=["inline", "ray"])
def settings(request):
    if request.param == "ray":
        request.getfixturevalue("ray_session")
    return Settings(engine=request.param)


@pytest.fixture
def on_ray(ray_session):
    return Runner(Settings(engine="ray", max_recoveries=1), Listener())


def test_results_keep_the_order_of_tasks_and_progress_counts_their_sizes(settings):
    heard = []

    class Listening(Listener):
        def progress(self, *report):
            heard.append(report)

    results = Runner(settings, Listening()).run(
        "Squaring", pow, [(n, 2) for n in range(9)], [10] * 9, "bytes"
    )
    assert results == [n * n for n in range(9)]
    assert heard == [("Squaring", done, 90, "bytes") for done in range(0, 91, 10)]


def test_a_task_s_error_comes_back_as_itself(settings):
    def refuse():
        raise BadInput("no good")

    with pytest.raises(BadInput) as raised:
        Runner(settings, Listener()).run("Refusing", refuse, [()])
    assert (type(raised.value), str(raised.value)) == (BadInput, "no good")


def test_a_killed_task_is_run_again_but_not_for_ever(on_ray, tmp_path):
    def die(folder, times):
        folder.mkdir(exist_ok=True)
        if len(list(folder.iterdir())) < times:
            (folder / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return "done"

    assert on_ray.run("Dying", die, [(tmp_path / "once", 1)]) == ["done"]
    with pytest.raises(ClusterError, match="could not finish a task"):
        on_ray.run("Dying", die, [(tmp_path / "always", 99)])


def test_stopping_ends_a_task_that_would_never_end(ray_session, tmp_path):
    def hang():
        (tmp_path / str(os.getpid())).touch()
        time.sleep(1000)

    class Stopping(Listener):
        def check(self):
            if any(tmp_path.iterdir()):
                raise Stopped

    with pytest.raises(Stopped):
        Runner(Settings(engine="ray"), Stopping()).run("Hanging", hang, [()])
    while psutil.pid_exists(int(next(tmp_path.iterdir()).name)):
        time.sleep(0.05)


def test_a_node_that_cannot_see_a_path_is_named(on_ray, tmp_path):
    with pytest.raises(ClusterError, match=r"the node at .* cannot see .*unmounted"):
        on_ray.require([tmp_path, tmp_path / "unmounted"])
