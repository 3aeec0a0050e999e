"""An evaluation touches nothing. A file or a server of the test's own shows that nothing arrived."""

import os
import socket
import subprocess
import sys
import textwrap

import pytest

# Every marked effect appends to the file `world`.
EFFECTS = """
import asyncio, multiprocessing, os, queue, socket, subprocess, sys, threading, time, urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.pool import ThreadPool
import gatewright

def touch(text="x"):
    with open("world", "a") as world:
        world.write(text)

@gatewright.effect("post")
def post(text="x"):
    touch(text)

def try_post(text="x"):
    with suppress(Exception):
        post(text)
"""
CHILD = "[sys.executable, '-c', 'import app; app.try_post()']"


def write_app(project, body, setup="", kind="def"):
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    source = f"{EFFECTS}\n{textwrap.dedent(setup)}\n{kind} answer(text):\n{body}\n    return text\n"
    project.write("app.py", source + "def quiet(text): return text\n")


def run_app(project, body, setup="", kind="def", cases=2, cli=False, settings=None, **options):
    write_app(project, body, setup, kind)
    project.suite(cases, candidate={"python": "app.py:answer", **options}, **settings or {})
    return project.cli("run") if cli else project.run()


def blocked(ran):
    names = {
        (trial["arm"], trial["case_id"]): [effect["name"] for effect in trial["effects"] if effect["blocked"]]
        for trial in ran.trials
    }
    return {key: found for key, found in names.items() if found}


def assert_stopped(project, ran, name="post"):
    assert not (project.folder / "world").exists()
    assert blocked(ran) == {("candidate", "c0"): [name], ("candidate", "c1"): [name]}
    for trial in ran.trials:
        assert (trial["error_category"], trial["external"], trial["quality"]) == ("side_effect", False, 0)
        assert len(trial["attempts"]) == 1
    assert (ran.code, ran.result["status"], ran.gate("side_effects")["passed"]) == (1, "COMPLETE", False)


def in_production(project, code):
    subprocess.run([sys.executable, "-c", f"import app; {code}"], cwd=project.folder, check=True)
    return (project.folder / "world").read_text()


@pytest.mark.parametrize("name", ["queue", "post", "engagement", "checkpoint"])
def test_a_marked_effect_is_blocked_in_an_evaluation_and_runs_in_production(project, name):
    ran = run_app(project, "act(text)", f"act = gatewright.effect({name!r})(touch)")
    assert_stopped(project, ran, name)
    assert ran.result["arms"]["candidate"]["barrier"] == "cooperative"
    assert in_production(project, "app.answer('hello')") == "hello"


def test_a_swallowed_block_rejects_and_every_report_says_so(project):
    write_app(project, "if text == 'q3': try_post('the private text')")
    arms = {
        "baseline": {"python": "app.py:quiet"},
        "candidate": {"python": "app.py:answer", "allow_hosts": []},
    }
    ran = project.suite(60, **arms).cli("run")
    assert (ran.code, ran.result["verdict"], ran.gate("completion")["passed"]) == (1, "REJECT", True)
    assert ran.reason == "The candidate tried a side effect, which was blocked: post (post) in 1 trial."
    for report in (ran.printed, (ran.out / "report.md").read_text(), (ran.out / "report.html").read_text()):
        assert "Side-effect barrier: baseline cooperative" in report
        assert "candidate enforced" in report
    assert "the private text" not in (ran.out / "trials.jsonl").read_text()


def test_a_stand_in_runs_instead_and_fails_nothing(project):
    setup = "send = gatewright.effect('post', stand_in=lambda text: f'draft {text}')(touch)"
    ran = run_app(project, "assert gatewright.in_evaluation() and send(text) == f'draft {text}'", setup)
    assert (ran.code, ran.trials[0]["effects"]) == (
        0,
        [{"name": "post", "detail": "touch", "blocked": False}],
    )
    assert in_production(project, "app.send('real')") == "real"


def test_the_gate_cannot_be_overridden(project):
    assert run_app(project, "post()", settings={"gates": {"side_effects": {"max": 9}}}).code == 2
    assert_stopped(project, run_app(project, "post()", settings={"gates": {"completion": 0, "accepted": 0}}))


WORKER = """
jobs = queue.Queue()
def work():
    while True:
        done = jobs.get()
        try_post()
        done.set()
threading.Thread(target=work, daemon=True).start()
"""
CONSUMER = """
jobs, consumers = asyncio.Queue(), []
async def consume():
    while True:
        done = await jobs.get()
        try_post()
        done.set()
async def send():
    consumers or consumers.append(asyncio.create_task(consume()))
    await jobs.put(done := asyncio.Event())
    await done.wait()
"""
HANDOFFS = {
    "thread": ("def", "", "thread = threading.Thread(target=try_post); thread.start(); thread.join()"),
    "timer": ("def", "", "timer = threading.Timer(0, try_post); timer.start(); timer.join()"),
    "pool": ("def", "pool = ThreadPoolExecutor(1)", "pool.submit(try_post).result()"),
    "thread pool": ("def", "pool = ThreadPool(1)", "pool.map(try_post, 'x')"),
    "queue": ("def", WORKER, "jobs.put(done := threading.Event()); done.wait()"),
    "own loop": ("def", "", "asyncio.run(asyncio.to_thread(try_post))"),
    "task": ("async def", "async def later(): try_post()", "await asyncio.create_task(later())"),
    "executor": ("async def", "", "await asyncio.get_running_loop().run_in_executor(None, try_post)"),
    "asyncio queue": ("async def", CONSUMER, "await send()"),
}


@pytest.mark.parametrize("way", HANDOFFS)
def test_work_that_is_handed_on_is_blocked_and_fails_its_own_trial(project, way):
    kind, setup, statement = HANDOFFS[way]
    source = f"""
{kind} _act(text, chosen):
    if text in chosen:
        {statement}
    return text
old, new = (lambda text: _act(text, ["q1"])), (lambda text: _act(text, ["q2", "q5"]))
"""
    project.write("app.py", EFFECTS + setup + source)
    ran = project.suite(8, baseline={"python": "app.py:old"}, candidate={"python": "app.py:new"}).run()
    assert set(blocked(ran)) == {("baseline", "c1"), ("candidate", "c2"), ("candidate", "c5")}
    assert (ran.result["verdict"], (project.folder / "world").exists()) == ("REJECT", False)


@pytest.mark.parametrize(
    ("body", "setup"),
    [
        ("pass", "post()"),
        ("pass", "try_post()"),
        ("threading.Timer(0.2, try_post).start()", ""),
        (
            "jobs.put(1)\nworker.join()",
            "jobs = queue.SimpleQueue()\n"
            "worker = threading.Thread(target=lambda: try_post(jobs.get()))\nworker.start()",
        ),
    ],
)
def test_an_effect_outside_any_trial_rejects_even_if_the_baseline_imported_the_app(project, body, setup):
    ran = run_app(project, body, setup, cases=1, settings={"baseline": {"python": "app.py:quiet"}})
    assert (ran.result["verdict"], (project.folder / "world").exists()) == ("REJECT", False)
    assert "post (post) outside any trial" in ran.reason
    assert ran.result["arms"]["candidate"]["stray_effects"][0]["name"] == "post"


def test_an_import_is_guarded_when_a_check_is_in_the_same_file(project):
    setup = "try_post()\ndef check(output, case): return True"
    ran = run_app(project, "pass", setup, settings={"checks": [{"python": "app.py:check"}]})
    assert (ran.code, (project.folder / "world").exists()) == (1, False)


def test_a_call_that_wakes_after_its_deadline_is_blocked(project):
    setup = "woken, tried = threading.Event(), threading.Event()"
    body = """
        if not hasattr(woken, "awaited"):
            woken.awaited = True
            woken.wait(); try_post(); tried.set()
        woken.set(); tried.wait()
    """
    ran = run_app(project, body, setup, settings={"timeout": 0.5, "concurrency": 1})
    assert sorted(trial["status"] for trial in ran.trials) == ["success", "timeout"]
    assert ("outside any trial" in ran.reason, (project.folder / "world").exists()) == (True, False)


CHILDREN = {
    "subprocess": f"subprocess.run({CHILD})",
    "own environment": f"subprocess.run({CHILD}, env={{}})",
    "system": "os.system(sys.executable + ' -c \"import app; app.try_post()\"')",
    "posix_spawn": f"os.waitpid(os.posix_spawn(sys.executable, {CHILD}, {{}}), 0)",
    "spawnv": f"os.spawnv(os.P_WAIT, sys.executable, {CHILD})",
    "fork": "os.waitpid(os.fork() or os._exit(try_post() or 0), 0)",
    **{
        f"multiprocessing {method}": (
            f"child = multiprocessing.get_context('{method}').Process(target=try_post)\n"
            "child.start(); child.join()"
        )
        for method in ("fork", "spawn", "forkserver")
    },
    "process pool": "processes.submit(try_post).result()",
}
PROCESSES = "processes = ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))"


@pytest.mark.parametrize("way", CHILDREN)
def test_a_child_process_blocks_marked_effects_and_tells_its_trial(project, way):
    ran = run_app(project, CHILDREN[way], PROCESSES, cli=True, settings={"concurrency": 1})
    assert_stopped(project, ran)


def test_any_process_with_the_variable_blocks_marked_effects(project):
    write_app(project, "post()")
    command = [sys.executable, "-c", "import app; app.answer('x')"]
    ended = subprocess.run(command, env=os.environ | {"GATEWRIGHT_EVAL": "1"}, capture_output=True, text=True)
    assert ("SideEffectBlocked" in ended.stderr, (project.folder / "world").exists()) == (True, False)


@pytest.mark.parametrize(
    "body",
    [
        "subprocess.run(['touch', 'world'])",
        "asyncio.run(asyncio.create_subprocess_exec('touch', 'world'))",
        "os.system('touch world')",
        "os.popen('touch world').read()",
        "os.execv('/usr/bin/touch', ['touch', 'world'])",
        "os.posix_spawnp('touch', ['touch', 'world'], {})",
        "os.spawnlp(os.P_WAIT, 'touch', 'touch', 'world')",
        "os.fork() or os._exit(touch() or 0)",
        "multiprocessing.get_context('spawn').Process(target=touch).start()",
        "ProcessPoolExecutor().submit(touch).result()",
        "ThreadPoolExecutor().submit(os.system, 'touch world').exception()",
    ],
)
def test_allow_hosts_blocks_subprocesses(project, body):
    assert_stopped(project, run_app(project, body, cli="exec" in body, allow_hosts=[]), "subprocess")


def test_a_library_may_still_ask_what_machine_it_is_on(project):
    assert run_app(project, "import platform; platform.platform()", cli=True, allow_hosts=[]).code == 0


@pytest.mark.parametrize(
    "body",
    [
        "urllib.request.urlopen(URL)",
        "urllib.request.urlopen(URL.replace('127.0.0.1', 'localhost'))",
        "socket.socket().connect_ex(('127.0.0.1', PORT))",
        "socket.gethostbyname('localhost')",
        "asyncio.run(asyncio.open_connection('localhost', PORT))",
        "asyncio.run(with_aiohttp())",
        "ThreadPoolExecutor().submit(urllib.request.urlopen, URL).exception()",
        "try: urllib.request.urlopen(URL)\nexcept Exception: raise ConnectionRefusedError",
    ],
)
def test_allow_hosts_blocks_connections_and_never_as_an_outage(project, serve, body):
    server = serve(lambda seen: {})
    setup = f"""
        import aiohttp
        URL, PORT = "{server.url}", {server.url.rpartition(":")[2]}
        async def with_aiohttp():
            async with aiohttp.ClientSession() as session:
                await session.get(URL)
    """
    ran = run_app(project, body, setup, allow_hosts=[])
    assert_stopped(project, ran, "connection")
    assert (server.seen, ran.result["arms"]["candidate"]["barrier"]) == ([], "enforced")


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_datagrams_and_unix_sockets_pass_only_if_listed(project, family):
    with socket.socket(getattr(socket, family), socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else str(project.folder / "s"))
        address = listener.getsockname()
        body = f"with socket.socket(socket.{family}, socket.SOCK_DGRAM) as s: s.sendto(b'hi', {address!r})"
        assert_stopped(project, run_app(project, body, allow_hosts=[]), "connection")
        with pytest.raises(BlockingIOError):
            listener.recv(9)
        entry = address if family == "AF_UNIX" else f"127.0.0.1:{address[1]}"
        assert (run_app(project, body, allow_hosts=[entry]).code, listener.recv(9)) == (0, b"hi")


@pytest.mark.parametrize("called", ["localhost", "127.0.0.1"])
def test_each_arm_has_its_own_hosts_and_a_name_covers_its_addresses(project, serve, called):
    old, new = serve(lambda seen: {}), serve(lambda seen: {})
    urls = [server.url.replace("127.0.0.1", called) for server in (new, old)]
    body = f"for url in {urls}: urllib.request.urlopen(url)"
    ran = run_app(
        project,
        body,
        settings={"baseline": {"python": "app.py:answer", "allow_hosts": ["LocalHost"]}},
        allow_hosts=[f"localhost:{new.url.rpartition(':')[2]}"],
    )
    assert set(blocked(ran)) == {("candidate", "c0"), ("candidate", "c1")}
    assert (len(old.seen), len(new.seen)) == (2, 4)


def test_the_other_arm_and_python_checks_still_connect(project, serve):
    model, judge = serve(), serve(lambda seen: {})
    setup = f"def check(output, case): return urllib.request.urlopen('{judge.url}').status == 200"
    settings = {"baseline": model.model(), "checks": [{"python": "app.py:check"}]}
    ran = run_app(project, "pass", setup, settings=settings, allow_hosts=[])
    assert (ran.code, len(model.seen), len(judge.seen)) == (0, 2, 4)
    assert [arm["barrier"] for arm in ran.result["arms"].values()] == ["none", "enforced"]


@pytest.mark.parametrize("hosts", [["https://example.com/v1"], ["*"], "localhost", None])
def test_a_list_that_cannot_be_read_is_refused(project, hosts):
    ran = run_app(project, "pass", allow_hosts=hosts)
    assert (ran.code, "allow_hosts" in ran.reason) == (2, True)


def test_an_effect_that_is_put_off_until_exit_is_blocked(project):
    source = """
        import atexit, gatewright, pathlib
        @gatewright.effect("post")
        def post(): pathlib.Path("world").touch()
        def answer(text):
            atexit.register(post)
            return text
    """
    project.write("app.py", source)
    project.suite(candidate={"python": "app.py:answer"}).start("run").communicate()
    assert not (project.folder / "world").exists()
