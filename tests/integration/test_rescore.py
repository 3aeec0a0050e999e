from tests.support.project import echo_cases
from tests.support.server import rejection


def test_stored_answers_get_todays_checks_without_a_call_or_a_key(project, serve, monkeypatch):
    old, new = (
        serve(lambda seen: rejection(400) if seen.prompt == "q1" else "no"),
        serve(lambda seen: f"{seen.prompt}!"),
    )
    arms = {"baseline": old.model(), "candidate": new.model(api_key_env="APP_KEY")}
    monkeypatch.setenv("APP_KEY", "some-key")
    first = project.suite(60, **arms, repeats=2).run()
    monkeypatch.delenv("APP_KEY")
    second = project.suite(60, **arms, checks=["contains"]).cli("rescore", first.result["run_id"])
    assert (second.result["verdict"], second.result["rerun_of"]) == ("PROMOTE", first.result["run_id"])
    assert (len(new.seen), second.result["spent_usd"], len(second.trials)) == (120, 0, 240)
    assert second.result["arms"]["candidate"]["digest"] == first.result["arms"]["candidate"]["digest"]
    assert second.scores["c1", "baseline", 0] == {"contains": 0}
    assert project.cli("report", first.result["run_id"]).trials == first.trials


def test_a_corrected_expectation_counts_and_a_changed_input_is_missing(project, serve):
    server, cases = serve(), echo_cases(3)
    project.suite(cases, candidate=server.model()).run()
    cases[0]["expected"], cases[1]["input"] = "other", "reworded"
    ran = project.suite(cases, candidate=server.model()).run(rescore="last")
    assert [trial["quality"] for trial in ran.trials] == [0, None, 1]
    assert len(server.seen) == 3


def test_a_judge_is_asked_again_only_if_it_changed(project, serve):
    app, judge = serve(), serve(lambda seen: '{"reason": "fine", "label": "pass"}')

    def rescored(rubric):
        checks = ["contains", {"judge": rubric, **judge.model()}]
        return project.suite(3, candidate=app.model(), checks=checks).run(rescore="last")

    project.suite(3, candidate=app.model()).run()
    calls = [(rescored(rubric).code, len(judge.seen)) for rubric in ("Is polite.", "Is polite.", "Is brief.")]
    assert calls == [(0, 3), (0, 3), (0, 6)]


def test_a_redacted_answer_keeps_its_scores_and_gets_no_new_ones(project, serve):
    leak = {"regex": "CUST-", "negate": True}
    settings = {"candidate": serve(lambda seen: "CUST-1").model(), "redact": [r"CUST-\d"]}
    project.suite(checks=[leak], **settings).run()
    ran = project.suite(checks=[leak, {"max_length": 99}], **settings).run(rescore="last")
    assert ran.trial["scores"] == {"regex": 0, "max_length": None}


def test_an_unfinished_run_is_not_rescored(project, serve):
    project.suite(50, candidate=serve(lambda seen: rejection(401)).model()).run()
    ran = project.run(rescore="last")
    assert ran.code == 3
    assert "--resume" in ran.reason


def test_a_failing_case_cannot_be_rescored_away(project, serve):
    candidate = serve(lambda seen: "q0").model()
    assert project.suite(2, candidate=candidate).run().code == 1
    assert "lacks 1 of that run's cases" in project.suite(1, candidate=candidate).run(rescore="last").reason


def test_a_judges_verdicts_stand_under_another_weight_and_still_give_quality(project, serve):
    app, judge = serve(), serve(lambda seen: '{"reason": "fine", "label": "pass"}')
    check = {"judge": "Is polite.", **judge.model()}
    project.suite(3, candidate=app.model(), checks=[check]).run()
    ran = project.suite(3, candidate=app.model(), checks=[check | {"weight": 2}]).run(rescore="last")
    assert (ran.code, ran.result["arms"]["candidate"]["quality"], len(judge.seen)) == (0, 1, 3)


def test_a_new_gate_needs_the_cases_that_an_early_stop_skipped(project, serve):
    arms = {"baseline": serve(lambda seen: "wrong").model(), "candidate": serve().model()}
    assert project.suite(400, **arms).run(early_stop=True).result["status"] == "STOPPED_EARLY"
    assert project.run(rescore="last").result["verdict"] == "PROMOTE"
    assert (
        project.suite(400, **arms, checks=["equals", {"max_length": 3, "gate": True}])
        .run(rescore="last")
        .code
        == 3
    )
