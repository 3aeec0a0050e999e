from collections import Counter

import pytest

from tests.support.project import echo_cases


def asked(server):
    return {seen.prompt for seen in server.seen}


def with_topics(cases):
    """Six in ten are common and three in ten less so; just one is rare."""
    for index, case in enumerate(cases):
        case["metadata"] = {"topic": "rare" if index == 1 else "ab"[index % 3 == 0]}
        case["split"] = "test" if index % 10 == 9 else "dev"
    return cases


def test_static_calls_nothing_and_needs_no_secret(project):
    project.write("app.py", "raise SystemExit('needs a key')\ndef answer(text): ...")
    project.suite(
        with_topics(echo_cases(200)),
        baseline={"python": "app.py:answer", "cost_per_call": 0.001},
        candidate={"model": "openai/gpt-5.4-mini", "params": {"max_tokens": 50, "user": "${NOT_SET}"}},
        checks=["equals", {"judge": "correctness", "model": "anthropic/claude-haiku-4-5"}],
        repeats=2,
    )
    ran = project.cli("run", "--lane", "static")
    full, smoke, nightly, promotion = ran.result["estimates"]
    assert (ran.code, ran.result["verdict"], ran.trials) == (0, None, [])
    assert [each["calls"] for each in (full, smoke, nightly, promotion)] == [720, 40, 480, 120]
    assert full["judge_calls"] == 720
    assert full["cost_usd"] > smoke["cost_usd"] > 0.02
    assert full["detectable_change"] < nightly["detectable_change"]
    assert "1,440 calls" in ran.printed


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"candidate": {"python": "app.py:anwser"}}, "has no 'anwser'"),
        ({"cases": [*echo_cases(1), {"input": "x", "split": "test"}]}, "needs an expected answer"),
    ],
)
def test_static_finds_mistakes(project, settings, said):
    project.write("app.py", "def answer(text): ...")
    ran = project.suite(**{"candidate": {"python": "app.py:answer"}} | settings).run(lane="static")
    assert ran.code == 2
    assert said in ran.reason


def test_smoke_takes_the_same_20_stratified_cases_and_every_critical_one(project, serve):
    cases = with_topics(echo_cases(300))
    cases[250]["critical"] = True
    server, again = serve(), serve()
    ran = project.suite(cases, candidate=server.model(), repeats=3).run(lane="smoke")
    project.suite(cases[::-1], candidate=again.model()).run(lane="smoke")
    assert (ran.code, ran.result["lane"], len(server.seen)) == (0, "smoke", 20)
    assert asked(server) == asked(again) >= {"q250", "q1"}
    chosen = [case for case in cases if case["input"] in asked(server)]
    assert {case["split"] for case in chosen} == {"dev"}
    assert Counter(case["metadata"]["topic"] for case in chosen)["b"] in (5, 6, 7)


def test_smoke_goes_on_when_the_candidate_is_behind(project, serve):
    worse = serve(lambda seen: seen.prompt if int(seen.prompt[1:]) % 3 else "wrong")
    ran = project.suite(300, baseline=serve().model(), candidate=worse.model()).run(lane="smoke")
    assert (ran.result["verdict"], ran.result["comparison"]["paired_cases"]) == ("REJECT", 120)


def test_smoke_decides_where_its_budget_reaches(project, serve):
    worse = serve(lambda seen: seen.prompt if int(seen.prompt[1:]) % 2 else "wrong")
    price = {"input": 0, "output": 4000}
    ran = project.suite(300, baseline=serve().model(price=price), candidate=worse.model(price=price)).run(
        lane="smoke"
    )
    assert (ran.result["status"], ran.result["verdict"], ran.result["missing_evidence"]) == (
        "COMPLETE",
        "REJECT",
        [],
    )
    assert (ran.result["comparison"]["planned_cases"], ran.result["spent_usd"]) == (50, 2)


def test_nightly_takes_120_and_lanes_can_be_changed(project, serve):
    server = serve()
    assert len(project.suite(300, candidate=server.model(), repeats=2).run(lane="nightly").trials) == 240
    lanes = {"nightly": {"cases": 30, "repeats": 1}}
    assert len(project.suite(300, candidate=server.model(), lanes=lanes).run(lane="nightly").trials) == 30


@pytest.mark.parametrize(("suites", "spent"), [(0.5, 0.5), (50, 2)])
def test_the_lower_budget_wins(project, serve, suites, spent):
    candidate = serve().model(price={"input": 0, "output": 50_000})
    ran = project.suite(50, candidate=candidate, budget_usd=suites).run(lane="smoke")
    assert (ran.code, ran.result["spent_usd"]) == (3, spent)


def test_a_lanes_budget_needs_a_models_price_but_not_an_apps(project, serve):
    assert "price" in project.suite(candidate=serve().model("openai/house-7b")).run(lane="smoke").reason
    project.write("app.py", "def answer(text): return text")
    ran = project.suite(30, candidate={"python": "app.py:answer"}).run(lane="smoke")
    assert ran.code == 0
    assert "caps only the known spend" in (ran.out / "report.md").read_text()


def test_a_critical_case_that_is_not_accepted_rejects(project, serve):
    cases = echo_cases(200)
    cases[77]["critical"] = True
    candidate = serve(lambda seen: "wrong" if seen.prompt == "q77" else seen.prompt)
    ran = project.suite(
        cases, baseline=serve(lambda seen: seen.prompt[:3]).model(), candidate=candidate.model()
    ).run()
    assert (ran.result["verdict"], ran.gate("critical")["passed"]) == ("REJECT", False)


def test_an_unknown_lane_is_invalid(project, serve):
    assert "Did you mean 'smoke'" in project.suite(candidate=serve().model()).run(lane="smok").reason


def gsm8k(project, shared_data, baseline, candidate, cases=500, **settings):
    data = shared_data / "gsm8k"
    project.write(
        "gsm8k.jsonl", "".join((data / "cases.jsonl").read_text().splitlines(keepends=True)[:cases])
    )
    return project.suite(
        dataset="gsm8k.jsonl",
        baseline={"recorded": str(data / f"{baseline}.jsonl")},
        candidate={"recorded": str(data / f"{candidate}.jsonl")},
        checks=[{"number": None, "extract": "A: (.*)"}],
        **settings,
    )


def test_smoke_catches_a_real_drop_in_most_seeds(project, shared_data):
    systems = "175b_verification", "6b_verification"
    runs = [gsm8k(project, shared_data, *systems, 1319, seed=seed).run(lane="smoke") for seed in range(20)]
    assert sum(ran.result["verdict"] == "REJECT" for ran in runs) >= 14


@pytest.mark.parametrize(
    ("systems", "verdict"),
    [
        (("175b_verification", "6b_verification"), "REJECT"),
        (("175b_finetuning", "175b_verification"), "PROMOTE"),
    ],
)
def test_early_stopping_reaches_the_verdict_with_a_third_of_the_calls(project, shared_data, systems, verdict):
    runs = [gsm8k(project, shared_data, *systems, seed=seed).run(early_stop=True) for seed in range(20)]
    assert {ran.result["verdict"] for ran in runs} == {verdict}
    assert 3 * sum(len(ran.trials) for ran in runs) <= 20 * 1000


def test_an_early_stop_plans_only_what_it_ran_and_only_a_reject_skips_a_gate(project, serve):
    good, bad = serve(), serve(lambda seen: "wrong")
    gated = ["equals", {"max_length": 9, "gate": True}]
    stopped = project.suite(400, baseline=good.model(), candidate=bad.model(), checks=gated).run(
        early_stop=True
    )
    assert (stopped.result["status"], stopped.code, stopped.result["missing_evidence"]) == (
        "STOPPED_EARLY",
        1,
        [],
    )
    assert len(bad.seen) == stopped.result["arms"]["candidate"]["planned"] == 40
    assert stopped.result["comparison"]["quality"]["level"] == 0.00025
    whole = project.suite(400, baseline=bad.model(), candidate=good.model(), checks=gated).run(
        early_stop=True
    )
    assert (whole.result["status"], whole.result["verdict"], len(whole.trials)) == (
        "COMPLETE",
        "PROMOTE",
        800,
    )


def test_several_candidates_share_one_run_of_the_baseline(project, serve):
    def right_unless(divisor):
        return serve(lambda seen: seen.prompt if int(seen.prompt[1:]) % divisor else "wrong")

    baseline = right_unless(2)
    candidates = {
        "broken": right_unless(1).model(),
        "best": right_unless(50).model(),
        "fair": right_unless(3).model(),
    }
    ran = project.suite(100, baseline=baseline.model(), candidates=candidates).run()
    assert (ran.result["verdict"], ran.result["chosen"], len(baseline.seen)) == ("PROMOTE", "best", 100)
    assert [each["name"] for each in ran.result["ranking"]] == ["best", "fair", "broken"]
    again = project.suite(100, baseline={"run": "last"}, candidate=serve().model()).run()
    assert again.result["arms"]["baseline"]["accepted"] == 98


def test_the_static_lane_accepts_a_load_suite_with_test_users(project):
    target = {"http": "http://127.0.0.1:9/chat", "headers": {"Authorization": "Bearer {{ user.token }}"}}
    assert project.suite(candidate=target).run(lane="static").code == 2
    load = {"users": {"count": 2, "setup": "users.py:create"}, "phases": [{"name": "one", "batch": 1}]}
    assert project.suite(candidate=target, load=load).run(lane="static").code == 0
