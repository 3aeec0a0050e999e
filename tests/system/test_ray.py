"""`--ray` on a real cluster of two nodes, neither of which can see the suite's folder."""

import json
import os
import signal
import sys
from collections import Counter, defaultdict
from contextlib import contextmanager

import pytest

from tests.support.parts import require
from tests.support.processes import assert_ends
from tests.support.project import Ran, echo_cases
from tests.support.ray_cluster import ADDRESS, NODE_SECRET, Cluster, can_isolate
from tests.support.waiting import wait_for

NEEDS = "Ray's tests need the ray extra, iproute2, and the right to make namespaces"
APP = {"python": "app.py:answer"}
ECHO = "def answer(input): return input"
# Holds every call but the first ten, while the file `hold` exists.
HELD = """
    import os, pathlib, time
    shared = pathlib.Path(os.environ["SHARED"])

    def answer(input):
        with (shared / "calls").open("a") as calls:
            calls.write(input + " ")
        place = (shared / "calls").read_text().split().index(input)
        while place >= 10 and (shared / "hold").exists():
            (shared / f"holding-{os.getpid()}-{input}").touch()
            time.sleep(0.05)
        return input
"""
SERVER = """
    import json
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Echo(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen = [self.headers["Authorization"], self.headers["traceparent"]]
            with open("seen", "a") as log:
                log.write(json.dumps(seen) + "\\n")
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"text": body["input"], "seen": seen}).encode())

        def log_message(self, *_): pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
    print(server.server_port, flush=True)
    server.serve_forever()
"""


@pytest.fixture(scope="module")
def cluster():
    require(can_isolate(), NEEDS)
    with Cluster() as cluster:
        cluster.start_head()
        cluster.start_node("second")
        yield cluster


@pytest.fixture
def project(cluster, tmp_path):
    return cluster.project(tmp_path.name)


@pytest.fixture
def shared(cluster, tmp_path):
    (folder := cluster.shared / tmp_path.name).mkdir()
    return folder


@contextmanager
def running(project, *arguments, **options):
    with project.start(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def echo_server(project):
    with running(project, project.write("server.py", SERVER), program=sys.executable) as server:
        yield f"127.0.0.1:{int(server.stdout.readline())}"


@contextmanager
def held_half_way(project, shared):
    """Gives the run's process, and the inputs that each worker's process has in hand."""
    project.suite(20, candidate=APP, concurrency=4).write("app.py", HELD)
    (shared / "hold").touch()
    with running(project, "run", "--ray", ADDRESS, "--out", "held", env={"SHARED": str(shared)}) as run:
        wait_for(lambda: run.poll() is not None or len(list(shared.glob("holding-*"))) == 4)
        assert run.poll() is None, run.stdout.read()
        in_hand = defaultdict(set)
        for _, worker, text in (mark.name.split("-") for mark in shared.glob("holding-*")):
            in_hand[int(worker)].add(text)
        yield run, in_hand


def on_ray(project, command="run", address=ADDRESS, **variables):
    return project.cli(command, "--ray", address, env=variables)


def calls_in(shared):
    return Counter((shared / "calls").read_text().split())


def files_holding(text, *folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return [file for file in files if text.encode() in file.read_bytes()]


def test_shipped_code_gives_the_scores_of_a_local_run(project):
    project.write("wording/__init__.py", "")
    project.write("wording/wrong.txt", "q3 q7")
    project.write(
        "app.py",
        """
        import os, pathlib, time, gatewright, wording
        WRONG = (pathlib.Path(wording.__file__).parent / "wrong.txt").read_text().split()

        def answer(input):
            time.sleep(0.05)
            if input == os.environ["FAILING"]:
                raise ValueError("no such order")
            seen = [os.environ.get("NODE"), os.path.exists(os.environ["ORIGINAL"])]
            return gatewright.Answer("wrong" if input in WRONG else input, context=seen, cost_usd=0.01)
        """,
    )
    project.write("old.sh", "#!/bin/sh\ncat\n").chmod(0o755)
    project.suite(24, baseline={"command": "./old.sh"}, candidate=APP, repeats=2)
    variables = {"FAILING": "q5", "ORIGINAL": str(project.folder / "app.py")}
    local, remote = project.cli("run", env=variables), on_ray(project, **variables)

    assert remote.scores == local.scores
    assert Counter(scores["equals"] for scores in remote.scores.values()) == {1: 90, 0: 6}
    for same in ("verdict", "exit_code", "spent_usd"):
        assert remote.result[same] == pytest.approx(local.result[same])
    assert remote.manifest["digest"] == local.manifest["digest"]
    answered = [trial for trial in remote.trials if trial.get("context")]
    assert {tuple(trial["context"]) for trial in answered} == {("head", False), ("second", False)}
    assert min(trial["latency_ms"] for trial in answered) >= 50


def test_killing_a_worker_loses_and_doubles_no_trial(project, shared):
    with held_half_way(project, shared) as (run, workers):
        killed, lost = workers.popitem()
        os.kill(killed, signal.SIGKILL)
        (shared / "hold").unlink()
        printed = run.communicate(timeout=120)[0]
    ran = Ran(run.returncode, project.folder / "held")

    assert ran.code == 0, printed
    assert sorted((trial["case_id"], trial["output"]) for trial in ran.trials) == sorted(
        (case["id"], case["expected"]) for case in echo_cases(20)
    )
    assert calls_in(shared) == Counter(case["input"] for case in echo_cases(20)) + Counter(lost)
    assert "Ray workers lost: 1; calls sent again:" in str(ran.result["notes"])


def test_a_lost_node_leaves_its_calls_to_the_others(project, cluster, shared):
    node = cluster.start_node("third")
    with held_half_way(project, shared) as (run, _):
        node.terminate()
        node.wait()
        (shared / "hold").unlink()
        printed = run.communicate(timeout=120)[0]
    ran = Ran(run.returncode, project.folder / "held")

    assert (ran.code, len(ran.scores), len(ran.trials)) == (0, 20, 20), printed
    assert "Ray workers lost: 1" in str(ran.result["notes"])


def test_an_interrupted_run_ends_its_workers_and_resumes(project, shared):
    with held_half_way(project, shared) as (run, workers):
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=120)
    stopped = Ran(run.returncode, project.folder / "held")
    assert (stopped.result["status"], len(stopped.trials)) == ("INTERRUPTED", 10)
    for worker in workers:
        assert_ends(project.write("pid", str(worker)))

    (shared / "hold").unlink()
    ran = project.cli("run", "--resume", "last", "--ray", ADDRESS, env={"SHARED": str(shared)})
    assert (ran.code, len(ran.trials)) == (0, 20)
    assert {calls_in(shared)[trial["output"]] for trial in stopped.trials} == {1}


def test_a_call_that_crashes_workers_or_hangs_fails_alone(project):
    project.suite(6, candidate=APP, timeout=3).write(
        "app.py",
        """
        import os, time
        def answer(input):
            if input == "q1":
                os._exit(1)
            time.sleep(600 if input == "q2" else 0.2)
            return input
        """,
    )
    failed = {t["case_id"]: t["error_category"] for t in on_ray(project).trials if t["status"] != "success"}
    assert failed == {"c1": "app_error", "c2": "app_timeout"}


def test_secrets_reach_only_the_code_that_names_them_and_are_never_kept(project, cluster):
    key = "canary-5be1c7d20a"
    project.write(".env", "IN_A_FILE=1")
    project.write(
        "app.py",
        """
        import os
        def answer(input):
            told = f"{os.environ['SHOP_KEY']} {os.environ.get('NODE_SECRET')} CUST-4417"
            print(told, flush=True)
            if input == "q1":
                raise ValueError(told)
            return f"{told} {os.environ.get('OTHER' + '_KEY')} {os.path.exists('.env')}"
        """,
    )
    project.suite(2, candidate=APP, checks=[{"regex": "^canary-5be"}], redact=[r"CUST-\d+"])
    ran = on_ray(project, SHOP_KEY=key, OTHER_KEY="not-for-this-app")

    answered, raised = sorted(ran.trials, key=lambda trial: trial["case_id"])
    assert answered["output"] == "${SHOP_KEY} ${NODE_SECRET} [REDACTED] None False"
    assert answered["scores"] == {"regex": 1}
    assert "${SHOP_KEY} ${NODE_SECRET} [REDACTED]" in raised["error"]
    for secret in (key, NODE_SECRET, "CUST-4417"):
        assert secret not in ran.printed
        assert not files_holding(secret, ran.out, project.folder / ".gatewright", cluster.logs)


def test_a_log_is_redacted_before_a_worker_cuts_it(project):
    project.write("app.sh", "#!/bin/sh\necho CUST-$(printf '%02000d' 4417) >&2\nexit 1\n").chmod(0o755)
    project.suite(candidate={"command": "./app.sh"}, redact=[r"CUST-\d+"])
    assert on_ray(project).trial["error"].endswith(": [REDACTED]")


def test_the_barrier_holds_on_workers(project, shared):
    project.write(
        "app.py",
        """
        import contextlib, os, subprocess, urllib.request, gatewright

        @gatewright.effect("post")
        def post(): open(os.environ["MARK"], "w")

        @gatewright.effect("save", stand_in=lambda: None)
        def save(): open(os.environ["MARK"], "w")

        def fetch(): urllib.request.urlopen(os.environ["SERVER"], b'{"input": 1}')
        def spawn(): subprocess.run(["touch", os.environ["MARK"]])

        def answer(input):
            with contextlib.suppress(BaseException):
                [post, save, fetch, spawn][int(input[1:])]()
            return input
        """,
    )
    project.suite(4, candidate=APP | {"allow_hosts": []})
    with echo_server(project) as server:
        ran = on_ray(project, MARK=str(shared / "mark"), SERVER=f"http://{server}")

    tried = {t["case_id"]: [(each["name"], each["blocked"]) for each in t["effects"]] for t in ran.trials}
    assert tried == {
        "c0": [("post", True)],
        "c1": [("save", False)],
        "c2": [("connection", True)],
        "c3": [("subprocess", True)],
    }
    assert (ran.code, ran.result["arms"]["candidate"]["barrier"]) == (1, "enforced")
    assert not (shared / "mark").exists()
    assert not (project.folder / "seen").exists()


def test_an_effect_outside_any_trial_on_a_worker_fails_the_gate(project):
    project.suite(2, candidate=APP).write(
        "app.py",
        """
        import contextlib, os, gatewright
        if "NODE" in os.environ:
            with contextlib.suppress(BaseException):
                gatewright.effect("register")(lambda: None)()
        def answer(input): return input
        """,
    )
    ran = on_ray(project)
    assert {effect["name"] for effect in ran.result["arms"]["candidate"]["stray_effects"]} == {"register"}
    assert ran.code == 1


def test_one_budget_covers_all_workers(project, shared):
    project.suite(10, candidate=APP | {"cost_per_call": 1}, budget_usd=4).write("app.py", HELD)
    ran = on_ray(project, SHARED=str(shared))
    assert (ran.code, ran.result["status"], ran.result["spent_usd"]) == (3, "BUDGET_EXHAUSTED", 4)
    assert calls_in(shared).total() == 4


def test_a_load_is_sent_as_its_users(project, cluster):
    project.write(
        "users.py",
        """
        def create(index): return {"id": index, "token": f"canary-token-{index}"}
        def remove(user): open("removed", "a").write(f"{user['id']} ")
        """,
    )
    load = {
        "users": {"count": 3, "setup": "users.py:create", "teardown": "users.py:remove"},
        "phases": [{"name": "batches", "batch": 4}, {"name": "steady", "concurrency": 3, "requests": 18}],
    }
    app = {
        "http": "http://${SERVER}/chat",
        "headers": {"Authorization": "Bearer {{ user.token }}"},
        "read": {"output": "text", "context": "seen"},
    }
    with echo_server(project) as server:
        ran = on_ray(project.suite(12, candidate=app, load=load), "load", SERVER=server)

    assert [(phase["name"], phase["requests"]) for phase in ran.result["phases"]] == [
        ("batches", 12),
        ("steady", 18),
    ]
    assert all(trial["accepted"] and trial["first_byte_ms"] <= trial["latency_ms"] for trial in ran.trials)
    senders = Counter(json.loads(line)[0] for line in (project.folder / "seen").read_text().splitlines())
    assert senders == {f"Bearer canary-token-{index}": 10 for index in range(3)}
    assert sorted((project.folder / "removed").read_text().split()) == ["0", "1", "2"]
    assert not files_holding("canary-token", ran.out, cluster.logs)


def test_a_worker_may_hold_more_connections_than_its_node_began_with(project):
    project.write("app.sh", "#!/bin/sh\nulimit -Sn\n").chmod(0o755)
    assert int(on_ray(project.suite(candidate={"command": "./app.sh"})).trial["output"]) > 1024


def test_a_requests_trace_context_reaches_the_app(project):
    traceparent = f"00-{'a1' * 16}-{'b2' * 8}-01"
    ask = f"""
        import asyncio, contextlib, pathlib
        from gatewright.cluster import distribute
        from gatewright.suite.environment import Environment
        from gatewright.suite.settings import Suite
        from gatewright.targets import Host, Request, build_target

        async def ask(cleanup):
            suite = Suite.load(pathlib.Path("gatewright.yaml"), Environment())
            host = Host(suite.environment, None)
            arms = {{"app": build_target(suite.section["candidate"], host)}}
            target = distribute(arms, suite, host, "{ADDRESS}", cleanup)["app"]
            await target.open()
            print((await target.attempt(Request("q", "c", traceparent="{traceparent}"))).output)
            await target.close()

        with contextlib.ExitStack() as cleanup:
            asyncio.run(ask(cleanup))
    """
    project.write("app.sh", '#!/bin/sh\necho "${NODE:+worker} $TRACEPARENT"\n').chmod(0o755)
    project.suite(candidate={"command": "./app.sh"})
    with running(project, project.write("ask.py", ask), program=sys.executable) as asking:
        assert asking.communicate(timeout=120)[0].split() == ["worker", traceparent]


def test_local_runs_on_an_instance_that_ends_with_the_run(project):
    project.suite(4, candidate=APP).write(
        "app.py",
        """
        import os, gatewright
        def answer(input):
            return gatewright.Answer(input, context=[os.getpid(), os.getppid(), os.environ["SDK" + "_KEY"]])
        """,
    )
    ran = on_ray(project, address="local", SDK_KEY="read-by-a-library")
    assert ran.code == 0, ran.printed
    worker, raylet, key = ran.trials[0]["context"]
    assert (key, raylet != os.getpid()) == ("${SDK_KEY}", True)
    for process in (worker, raylet):
        assert_ends(project.write("pid", str(process)))


def test_a_package_that_the_workers_lack_is_named(project, tmp_path):
    site = project.folder.with_name(f"{tmp_path.name}-site") / "venv"
    (site / "site-packages").mkdir(parents=True)
    (site / "pyvenv.cfg").touch()
    (site / "site-packages" / "only_here.py").touch()
    project.suite(candidate=APP).write("app.py", f"import only_here\n{ECHO}")
    ran = on_ray(project, PYTHONPATH=str(site / "site-packages"))
    assert ran.code == 3
    assert "on the worker at" in ran.reason
    assert "only_here" in ran.reason


@pytest.mark.parametrize(
    ("address", "variables", "code", "said"),
    [
        ("127.0.0.1:9", {}, 3, "no Ray cluster answers at 127.0.0.1:9"),
        (ADDRESS, {"RAY_AUTH_TOKEN": "0" * 64}, 3, "Set RAY_AUTH_TOKEN"),
        ("ray://127.0.0.1:10001", {}, 2, "Write HOST:PORT, auto or local."),
    ],
)
def test_a_cluster_that_cannot_be_joined_is_explained(project, address, variables, code, said):
    project.suite(candidate=APP).write("app.py", ECHO)
    ran = on_ray(project, address=address, **variables)
    assert ran.code == code
    assert said in " ".join(ran.printed.split())


def test_losing_the_head_is_no_verdict_and_keeps_finished_trials():
    require(can_isolate(), NEEDS)
    with Cluster() as cluster:
        head, project = cluster.start_head(), cluster.project("suite")
        with held_half_way(project, cluster.shared) as (run, _):
            head.terminate()
            printed = run.communicate(timeout=120)[0]
        assert run.returncode == 3, printed
        assert "--resume last" in printed
        (cluster.shared / "hold").unlink()
        ran = project.cli("run", "--resume", "last", env={"SHARED": str(cluster.shared)})
        repeated = [text for text, calls in calls_in(cluster.shared).items() if calls > 1]
        assert (ran.code, len(ran.trials), len(repeated)) == (0, 20, 4)


def test_without_the_extra_the_install_command_is_given(project):
    project.suite(candidate=APP).write("app.py", ECHO)
    hide = project.write("hide/sitecustomize.py", "import sys; sys.modules['ray'] = None")
    ran = on_ray(project, PYTHONPATH=str(hide.parent))
    assert ran.code == 2
    assert 'pip install ".[ray]"' in " ".join(ran.printed.split())
