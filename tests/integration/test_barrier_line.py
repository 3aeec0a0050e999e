"""Where an evaluation ends and the program that called `evaluate` begins."""

import asyncio
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import gatewright
from gatewright import SideEffectBlocked, evaluate, evaluate_async
from tests.support.project import echo_cases

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def posted():
    return []


@pytest.fixture
def post(posted):
    marked = gatewright.effect("post")(posted.append)

    def try_post(text):
        with suppress(SideEffectBlocked):
            marked(text)
        return text

    return try_post


def run(answer, cases=1, **settings):
    return evaluate(echo_cases(cases), answer, **{"checks": ["equals"]} | settings)


def test_a_pool_serves_the_host_during_and_after_a_run(post, posted):
    started, finish = threading.Event(), threading.Event()

    def answer(text):
        pool.submit(post, text).result()
        started.set()
        finish.wait()
        return text

    with ThreadPoolExecutor(1) as pool, ThreadPoolExecutor(1) as runs:
        running = runs.submit(run, answer)
        started.wait()
        post("main")
        pool.submit(post, "during").result()
        finish.set()
        assert running.result().exit_code == 1
        pool.submit(post, "after").result()
    assert (posted, gatewright.in_evaluation()) == (["main", "during", "after"], False)


def test_a_worker_from_before_the_run_works_for_whoever_sent_the_job(post, posted):
    jobs = queue.Queue()

    def work():
        while text := jobs.get():
            post(text)
            jobs.task_done()

    worker = threading.Thread(target=work)
    worker.start()
    result = run(lambda text: jobs.put(text) or jobs.join() or text)
    jobs.put("real")
    jobs.put(None)
    worker.join()
    assert (result.exit_code, posted) == (1, ["real"])


def test_reading_what_a_run_left_in_a_queue_does_not_join_it(post, posted):
    outbox, connections = queue.Queue(), queue.Queue()
    connections.put("connection")

    def answer(text):
        connections.put(connections.get())
        outbox.put(text)
        return text

    run(answer)
    post(outbox.get())
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: post(connections.get()))
    assert posted == ["q0", "connection"]


def test_a_call_that_wakes_after_the_run_is_still_blocked(post, posted):
    wake, tried = threading.Event(), threading.Event()
    run(lambda text: wake.wait() and post(text) and tried.set(), timeout=0.1)
    wake.set()
    assert tried.wait(30)
    assert posted == []


def test_the_hosts_tasks_on_the_same_loop_run_normally(post, posted):
    async def host():
        started, finish = asyncio.Event(), asyncio.Event()

        async def answer(text):
            started.set()
            await finish.wait()
            return post(text)

        running = asyncio.create_task(evaluate_async(echo_cases(1), answer, checks=["equals"]))
        await started.wait()
        await asyncio.to_thread(post, "during")
        finish.set()
        result = await running
        post("after")
        return result

    assert (asyncio.run(host()).exit_code, posted) == (1, ["during", "after"])


def test_a_check_cannot_cause_a_marked_effect(posted):
    post = gatewright.effect("post")(posted.append)
    result = run(str, checks=[lambda output, case: post(output)])
    assert (result.exit_code, posted) == (3, [])
