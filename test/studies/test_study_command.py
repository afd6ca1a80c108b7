"""Real workers, real kills and a real Ray cluster, on policies that train for a moment."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from phaseformer_core import Controller
from phaseformer_core.cli import main
from phaseformer_core.datasets.demonstrations import Demonstrations
from phaseformer_core.datasets.npz import save_npz
from phaseformer_core.evaluation.episodes import evaluate
from phaseformer_core.experiments.speed.torch_devices import decision_call
from phaseformer_core.experiments.studies.process_pool import RunError, local_workers
from phaseformer_core.sims.base import make_simulator

SMALL = {"network": {"width": 16, "depth": 1}, "training": {"steps": 20, "batch": 16}}
CASE = {"task": "pusht", "protocol": {"ending": "published", "episodes": 1}}


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    controller, path = Controller.load("pusht"), tmp_path_factory.mktemp("demos") / "pushes.npz"
    episodes = evaluate(controller, make_simulator(controller.task), range(3))
    save_npz(Demonstrations.from_episodes([(e.states[:-1], e.actions) for e in episodes], 10), path)
    return path


def command(folder, demos, **study):
    cases = {"T": CASE | {"measures": ["episode_score"]}}
    content = {"cases": cases, "rows": {"small": {"changes": SMALL}}, "figures": []} | study
    (folder / "mine.yaml").write_text(json.dumps(content))
    options = "--demos", demos, "-o", folder / "out", "--cache", folder / "cache", "--json"
    return ["study", *map(str, (folder / "mine.yaml", *options))]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except OSError:
        return False


def test_workers_are_reused_and_outlive_errors_and_deaths():
    with local_workers(1) as workers:
        first = workers.call(os.getpid)
        with pytest.raises(RunError, match="ValueError"):
            workers.call(int, "x")
        assert workers.call(os.getpid) == first != os.getpid()
        with pytest.raises(RunError, match="worker died"):
            workers.call(os.kill, first, signal.SIGKILL)
        second = workers.call(os.getpid)
        assert second != first and workers.call(os.getenv, "MKL_NUM_THREADS") == "1"
    wait_for(lambda: not is_running(second))


def test_stopping_ends_a_busy_worker_and_refuses_waiting_calls(tmp_path):
    work = f"open({str(tmp_path / 'busy')!r}, 'w').close(); import signal; signal.pause()"
    with ThreadPoolExecutor(2) as threads, local_workers(1) as workers:
        calls = [threads.submit(workers.call, exec, work, {}) for _ in range(2)]
        wait_for((tmp_path / "busy").exists)
    assert all(isinstance(call.exception(), RunError) for call in calls)


def test_a_killed_study_resumes_and_a_failed_run_is_reported(tmp_path, demos, capsys):
    no_servo = {"changes": {"action": {"servo": None}}, "measures": ["episode_score"]}
    broken = {"changes": SMALL | {"actions": {"achieved": True}}}
    rows = {"broken": broken, "small": {"changes": SMALL}}
    words = [
        *command(tmp_path, demos, cases={"T": CASE | no_servo}, rows=rows, seeds=6),
        "--jobs=1",
    ]
    process = subprocess.Popen([sys.executable, "-m", "phaseformer_core", *words])
    try:
        wait_for(lambda: len(list(tmp_path.glob("cache/[!.]*.json"))) >= 4)
        threads = Path(f"/proc/{process.pid}/task").glob("*/children")
        children = [pid for thread in threads for pid in thread.read_text().split()]
    finally:
        process.kill()
    assert process.wait() == -signal.SIGKILL and children
    wait_for(lambda: not any(map(is_running, children)))
    whole = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/[!.]*.json")}

    assert main(words) == 1
    report = json.loads(capsys.readouterr().out)
    assert 2 <= report["reused"] < 6
    assert all(path.stat().st_mtime_ns == written for path, written in whole.items())
    assert [(run["row"], run["seed"]) for run in report["runs"]] == [("small", s) for s in range(6)]
    assert len(report["failures"]) == 6 and "needs `action.servo`" in report["failures"][0]
    assert "Failed, and left out: broken, T, seed 0" in (tmp_path / "out/table.md").read_text()
    assert not Controller.load(report["runs"][0]["policy"]).task.action.servo


def test_timing_and_its_figures(tmp_path, demos, capsys):
    cases = {"T": CASE | {"measures": ["episode_score", "decision_time", "published_size_time"]}}
    rows = {"small": {"changes": SMALL, "published_size": "paper_mlp_small"}}
    more = {"seeds": 1, "figures": ["pareto"], "against": "small"}
    assert main(command(tmp_path, demos, cases=cases, rows=rows, **more)) == 0
    [run] = json.loads(capsys.readouterr().out)["runs"]
    assert run["decision_time"] > 0 and run["published_size_time"] > 0
    assert (tmp_path / "out/pareto.png").stat().st_size > 10_000
    assert np.isfinite(decision_call(Controller.load(run["policy"]).policy, "cpu")()).all()


@pytest.fixture
def cluster(tmp_path_factory):
    """Yields the address of a one-core cluster, and the environment that keeps Ray on loopback."""
    pytest.importorskip("ray")
    home = tmp_path_factory.mktemp("ray")
    # Without this file, Ray asks cloud metadata services where it runs, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    environment = os.environ | {
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "HOME": str(home),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use loopback alone
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RES_OPTIONS": "attempts:0",  # and send no DNS query
    }
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = (
        f"start --head --block --node-ip-address=127.0.0.1 --port={port} --num-cpus=1 "
        "--include-dashboard=false --disable-usage-stats --object-store-memory=100000000"
    )
    with (home / "log").open("w") as log:
        start = [sys.executable, "-u", "-m", "ray.scripts.scripts", *options.split()]
        head = subprocess.Popen(start, env=environment, stdout=log, start_new_session=True)
    try:
        wait_for(lambda: "runtime started" in (home / "log").read_text() or head.poll())
        assert head.poll() is None
        yield f"127.0.0.1:{port}", environment
    finally:
        with suppress(ProcessLookupError):
            os.killpg(head.pid, signal.SIGKILL)
        head.wait()


def test_on_a_ray_cluster(tmp_path, demos, cluster):
    address, environment = cluster
    words = [sys.executable, "-m", "phaseformer_core", *command(tmp_path, demos, seeds=2)]
    done = subprocess.run(
        [*words, "--ray", address], env=environment, capture_output=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    [result] = json.loads(done.stdout)["results"]
    assert len(result["values"]) == 2 and len(list(tmp_path.glob("cache/*.safetensors"))) == 2
