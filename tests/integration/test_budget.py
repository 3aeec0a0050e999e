import asyncio
from collections import Counter

import pytest
from aiohttp import web

from tests.support.server import completion

PRICE = {"input": 10, "output": 100}
CALL = (10 * 10 + 50 * 100) / 1e6


@pytest.fixture
def server(serve):
    async def script(seen):
        await asyncio.sleep(0.01)
        return completion(seen.prompt, tokens=(10, 50))

    return serve(script)


def run_pair(project, server, budget, **options):
    arms = {arm: server.model(f"openai/{arm}", price=PRICE, **options) for arm in ("baseline", "candidate")}
    return project.suite(200, **arms, concurrency=32, budget_usd=budget).run()


@pytest.mark.parametrize("budget", [0.05, 0.5, 1.234])
@pytest.mark.parametrize("params", [{"max_tokens": 50}, {}])
def test_the_budget_stops_scheduling_and_keeps_evidence_in_pairs(project, server, budget, params):
    ran = run_pair(project, server, budget, params=params)
    assert (ran.code, ran.result["status"], ran.result["verdict"]) == (3, "BUDGET_EXHAUSTED", None)
    assert ran.result["spent_usd"] == pytest.approx(len(server.seen) * CALL)
    assert budget - 4 * CALL < ran.result["spent_usd"] <= budget
    assert len(ran.trials) == len(server.seen)
    assert set(Counter(trial["case_id"] for trial in ran.trials).values()) == {2}


def test_an_unseen_cost_overshoots_by_one_call_at_most(project, server):
    ran = run_pair(project, server, CALL / 2)
    assert (len(server.seen), ran.result["status"]) == (1, "BUDGET_EXHAUSTED")


@pytest.mark.parametrize("params", [{"max_tokens": 50}, {}])
def test_a_budget_of_0_buys_nothing(project, server, params):
    ran = run_pair(project, server, 0, params=params)
    assert (server.seen, ran.code, ran.result["spent_usd"]) == ([], 3, 0)


def test_an_ample_budget_still_runs_concurrently(project, server):
    ran = run_pair(project, server, 100)
    assert (ran.result["status"], len(ran.trials)) == ("COMPLETE", 400)
    assert server.peak > 8


def test_a_free_model_runs_under_any_budget(project, server):
    ran = project.suite(3, candidate=server.model("openai/house-7b", price=0), budget_usd=0).run()
    assert (ran.code, ran.result["spent_usd"]) == (0, 0)


def test_a_model_without_a_price_has_an_unknown_cost_and_no_budget(project, server):
    candidate = server.model("openai/house-7b")
    refused = project.suite(candidate=candidate, budget_usd=1).run()
    assert (refused.code, server.seen) == (2, [])
    assert "price" in refused.reason
    ran = project.suite(candidate=candidate).run()
    assert (ran.result["spent_usd"], ran.trial["cost_usd"]) == (None, None)
    assert ran.trial["attempts"][0]["cost_source"] == "unknown"


def test_an_app_needs_a_cost_per_call_for_a_budget(project):
    project.write("app.py", "def answer(text): return text")
    app = {"python": "app.py:answer"}
    assert "cost_per_call" in project.suite(20, candidate=app, budget_usd=1).run().reason
    ran = project.suite(20, candidate=app | {"cost_per_call": 0.1}, budget_usd=1).run()
    assert (len(ran.trials), ran.result["spent_usd"]) == (10, 1)


def test_retries_of_calls_that_may_be_billed_count(project, serve):
    server = serve(lambda seen: asyncio.sleep(60))
    candidate = server.model(price={"input": 0, "output": 1000}, params={"max_tokens": 100})
    ran = project.suite(5, candidate=candidate, timeout=0.1, retries=5, budget_usd=0.25).run()
    assert (len(server.seen), ran.result["status"]) == (2, "BUDGET_EXHAUSTED")


@pytest.mark.parametrize("tokens", [None, (0, 0)])
def test_calls_that_do_not_say_what_they_used_still_draw_on_the_budget(project, serve, tokens):
    server = serve(lambda seen: completion(seen.prompt, tokens=tokens))
    ran = project.suite(200, candidate=server.model(price=PRICE), budget_usd=0.5).run()
    assert (ran.result["status"], ran.result["spent_usd"]) == ("BUDGET_EXHAUSTED", None)
    assert len(server.seen) < 20


def test_a_cached_arm_does_not_make_the_run_serial(project, serve, server):
    baseline = serve().model(price=PRICE)
    project.suite(100, candidate=baseline).run(cache=True)
    project.suite(100, baseline=baseline, candidate=server.model(price=PRICE), budget_usd=50).run(cache=True)
    assert server.peak > 2


def test_what_an_apps_errors_cost_counts(project, serve):
    server = serve(lambda seen: web.json_response({"cost": 0.01}, status=500))
    app = {"http": server.url, "read": {"output": "text", "cost": "cost"}}
    assert project.suite(200, candidate=app, budget_usd=0.05).run().result["spent_usd"] == 0.05
