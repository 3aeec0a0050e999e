"""Scheduling, retries and outages, against a scripted provider."""

import asyncio
import random
from collections import Counter
from time import monotonic

import pytest
from aiohttp import web

from tests.support.server import rejection

AT_ONCE = {"retry-after-ms": "1"}


def test_concurrency_is_reached_and_never_passed(project, serve):
    everyone = asyncio.Event()

    async def script(seen):
        if server.in_flight == 150:
            everyone.set()
        await everyone.wait()
        return seen.prompt

    server = serve(script)
    ran = project.suite(400, candidate=server.model(), concurrency=150, timeout=20).run()
    assert (server.peak, len(server.seen), ran.code) == (150, 400, 0)


def test_arms_are_interleaved_in_a_seeded_order(project, serve):
    def order(seed):
        server = serve()
        arms = {"baseline": server.model("openai/old"), "candidate": server.model("openai/new")}
        project.suite(20, **arms, repeats=2, concurrency=1, seed=seed).run()
        return [(seen.prompt, seen.json["model"]) for seen in server.seen]

    calls = order(0)
    assert len(calls) == 80
    assert all(a[0] == b[0] and a[1] != b[1] for a, b in zip(calls[::2], calls[1::2], strict=True))
    assert {model for _, model in calls[::2]} == {"old", "new"}
    assert calls == order(0) != order(1)


def test_one_failed_case_does_not_abort_the_others(project, serve):
    server = serve(lambda seen: rejection(400) if seen.prompt == "q7" else seen.prompt)
    ran = project.suite(40, candidate=server.model()).run()
    assert Counter(trial["status"] for trial in ran.trials) == {"success": 39, "error": 1}
    assert (len(server.seen), ran.result["failures"][0]["case_ids"]) == (40, ["c7"])


def test_failing_on_the_hard_cases_does_not_raise_quality(project, serve):
    def hard(seen):
        return int(seen.prompt[1:]) % 3 == 0

    baseline = serve(lambda seen: "wrong" if hard(seen) else seen.prompt)
    candidate = serve(lambda seen: rejection(400) if hard(seen) else seen.prompt)
    ran = project.suite(60, baseline=baseline.model(), candidate=candidate.model()).run()
    assert ran.result["comparison"]["quality"]["delta"] == 0
    assert (ran.result["verdict"], ran.gate("completion")["passed"]) == ("REJECT", False)


def test_a_retry_is_an_attempt_and_never_a_repeat(project, serve):
    server = serve(lambda seen: rejection(503, headers=AT_ONCE) if seen.number < 2 else seen.prompt)
    trial = project.suite(candidate=server.model()).run().trial
    assert [attempt["error_category"] for attempt in trial["attempts"]] == [
        "unavailable",
        "unavailable",
        None,
    ]
    assert (trial["repeat"], trial["accepted"]) == (0, True)
    assert trial["cost_usd"] == trial["attempts"][-1]["cost_usd"] > 0


@pytest.mark.parametrize(("retries", "calls"), [(0, 1), (2, 3), (None, 4)])
def test_retries_end(project, serve, retries, calls):
    server = serve(lambda seen: rejection(429, headers=AT_ONCE))
    ran = project.suite(candidate=server.model(), retries=retries).run()
    assert (len(server.seen), ran.trial["scores"], ran.code) == (calls, {"equals": None}, 3)


def test_retry_after_is_honoured(project, serve):
    times = []

    def script(seen):
        times.append(monotonic())
        return seen.prompt if seen.number else rejection(429, headers={"Retry-After": "1.2"})

    assert project.suite(candidate=serve(script).model()).run().code == 0
    assert times[1] - times[0] >= 1.2


def test_with_30_percent_rate_limited_the_scores_are_those_of_a_clean_run(project, serve):
    def answer(seen):
        return seen.prompt if int(seen.prompt[1:]) % 4 else "wrong"

    chance = random.Random(0)
    limited = serve(lambda seen: rejection(429, headers=AT_ONCE) if chance.random() < 0.3 else answer(seen))
    clean = project.suite(600, candidate=serve(answer).model()).run()
    ran = project.suite(600, candidate=limited.model()).run()
    assert ran.scores == clean.scores
    assert sum(len(trial["attempts"]) for trial in ran.trials) == len(limited.seen) > 750


def test_concurrency_falls_under_rate_limits(project, serve):
    async def script(seen):
        if server.in_flight > 4:
            return rejection(429, headers=AT_ONCE)
        await asyncio.sleep(0.02)
        return seen.prompt

    server = serve(script)
    ran = project.suite(200, candidate=server.model(), concurrency=64).run()
    assert ran.code == 0
    assert len(server.seen) < 500


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda: rejection(401, "Incorrect API key"), "auth"),
        (lambda: rejection(429, "Quota spent", type="insufficient_quota"), "billing"),
        (lambda: rejection(404, "No such model", code="model_not_found"), "unknown model"),
    ],
)
def test_a_fatal_error_stops_the_run_at_once(project, serve, reply, cause):
    server = serve(lambda seen: reply())
    ran = project.suite(500, baseline=serve().model(), candidate=server.model()).run()
    assert (ran.code, ran.result["status"], ran.result["verdict"]) == (3, "BLOCKED_EXTERNAL", None)
    assert f"({cause})" in ran.reason
    assert len(server.seen) <= 16
    assert {len(trial["attempts"]) for trial in ran.trials} == {1}


def test_a_dead_provider_ends_the_run_early(project, closed_url):
    candidate = {"model": "openai/gpt-5.4-mini", "base_url": closed_url}
    ran = project.suite(2000, baseline=candidate, candidate=candidate | {"version": 2}, retries=1).run()
    assert (ran.code, ran.result["status"], ran.result["verdict"]) == (3, "BLOCKED_EXTERNAL", None)
    assert len(ran.trials) < 40


def test_a_few_cases_that_always_fail_are_no_outage(project, serve):
    server = serve(lambda seen: rejection(503) if int(seen.prompt[1:]) % 25 == 0 else seen.prompt)
    ran = project.suite(300, candidate=server.model(), retries=1, gates={"accepted": 0.9}).run()
    assert (ran.code, ran.result["status"], len(ran.trials)) == (0, "COMPLETE", 300)


def test_measuring_reliability_counts_outages_against_the_target(project, serve):
    server = serve(lambda seen: rejection(503))
    ran = project.suite(30, candidate=server.model(), retries=0, measure_reliability=True).run()
    assert (ran.code, ran.gate("completion")["value"], len(ran.trials)) == (1, 0, 30)


def test_the_deadline_covers_a_reply_that_drips_for_ever(project, serve):
    async def drip(seen):
        reply = web.StreamResponse()
        await reply.prepare(seen.raw)
        while True:
            await reply.write(b" ")
            await asyncio.sleep(0.02)

    trial = project.suite(candidate=serve(drip).model(), timeout=0.3, retries=0).run().trial
    assert (trial["status"], trial["external"], trial["cost_usd"]) == ("timeout", True, None)


def test_any_text_is_kept(project, serve):
    text = "\x00 \ud83d \u2028 \uffff ]]> </script> 😀"
    ran = project.suite(candidate=serve(lambda seen: text).model()).run()
    assert ran.trial["output"] == text.replace("\ud83d", "\ufffd")


def test_the_cache_keeps_repeats_apart_and_misses_on_a_change(project, serve):
    server = serve(lambda seen: f"answer {seen.number}")
    project.suite(candidate=server.model(), repeats=3)
    first, second = project.run(cache=True), project.run(cache=True)
    assert len(server.seen) == 3
    assert [trial["output"] for trial in second.trials] == [trial["output"] for trial in first.trials]
    assert [(trial["latency_ms"], trial["attempts"][0]["cached"]) for trial in second.trials] == [
        (None, True)
    ] * 3
    assert second.result["spent_usd"] == 0
    assert "Cache hits: 3" in " ".join(second.result["notes"])
    project.run()
    project.suite(candidate=server.model(params={"temperature": 1})).run(cache=True)
    assert len(server.seen) == 7


def test_one_forbidden_case_is_not_a_bad_key(project, serve):
    server = serve(lambda seen: rejection(403) if seen.number == 20 else seen.prompt)
    ran = project.suite(40, candidate=server.model()).run()
    assert ran.result["arms"]["candidate"]["scored"] == 39


def test_a_fallback_does_not_hide_a_wrong_model_and_is_named_when_it_answers(project, serve):
    spare = serve().model()
    typo = serve(lambda seen: rejection(404, code="model_not_found")).model(fallback=[spare])
    assert project.suite(50, candidate=typo).run().code == 3
    down = serve(lambda seen: rejection(503)).model(fallback=[spare])
    ran = project.suite(50, candidate=down, retries=0).run()
    assert "50 answers came from the fallback gpt-5.4-mini" in " ".join(ran.result["notes"])


def test_a_provider_that_never_answered_is_not_waited_for(project, serve):
    server = serve(lambda seen: rejection(503, headers={"Retry-After": "60"}))
    ran = project.suite(2000, candidate=server.model()).run()
    assert (ran.result["status"], {len(trial["attempts"]) for trial in ran.trials}) == (
        "BLOCKED_EXTERNAL",
        {1},
    )


def test_each_trial_of_an_app_has_one_session_for_all_its_turns(project, serve):
    server = serve(lambda seen: {"text": "ok"})
    app = {"http": server.url, "body": {"id": "{{ session }}", "say": "{{ input[-1].content }}"}}
    cases = [{"input": {"turns": ["a", "b"]}, "expected": "ok"}]
    project.suite(cases, baseline=app, candidate=app, checks=["contains"], repeats=2).run()
    assert list(Counter(seen.json["id"] for seen in server.seen).values()) == [2] * 4
