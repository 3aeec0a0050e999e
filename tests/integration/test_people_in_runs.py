"""People's labels in gates, over judges, and in calibration."""

import json

import pytest

from tests.support.desks import decide, waiting
from tests.support.project import echo_cases

REVIEW = {"rubric": {"supported": "Every claim is supported."}, "gates": {"supported": 0.9}}


def verdict(label):
    return json.dumps({"reason": "As I see it.", "label": label})


@pytest.fixture
def promoted(project, serve, open_desk, monkeypatch):
    """A promotion run of 60 cases that waits for people, and its queue."""
    for name in ("GITHUB_ACTIONS", "GITLAB_CI"):
        monkeypatch.delenv(name, raising=False)
    old = serve(lambda seen: seen.prompt if int(seen.prompt[1:]) % 2 else "wrong")
    cases = [case | {"split": "dev" if at < 5 else "test"} for at, case in enumerate(echo_cases(65))]
    project.suite(cases, baseline=old.model(), candidate=serve().model(), review=REVIEW)
    assert project.cli("dataset", "freeze", out=False).code == 0
    return project.run(lane="promotion"), open_desk()


def rate(desk, *marks):
    for entry, mark in zip(waiting(desk), marks, strict=False):
        decide(desk, entry.number, marks={"supported": mark})


def test_a_promotion_waits_for_people_and_a_rescore_finishes_it(project, promoted):
    ran, desk = promoted
    assert (ran.code, ran.result["verdict"], len(waiting(desk))) == (3, None, 60)
    assert "until people have rated the answers of 180 of its 180 trials" in ran.reason
    rate(desk, *[2] * 53)
    assert project.run(rescore="last").code == 3
    rate(desk, 2)
    done = project.run(rescore="last")
    assert (done.code, done.result["verdict"], done.result["test_split"]["earlier_uses"]) == (0, "PROMOTE", 0)
    assert project.run().code == 0, "other lanes do not wait for people"


def test_too_many_unsupported_answers_reject_before_all_are_rated(project, promoted):
    rate(promoted[1], *[1] * 7)
    ran = project.run(rescore="last")
    assert (ran.result["verdict"], ran.gate("human.supported")["passed"]) == ("REJECT", False)


def test_labels_of_the_test_split_are_not_for_calibration(project, promoted):
    rate(promoted[1], 2, 0)
    assert "Labels written: 0" in project.cli("review", "labels", "labels.jsonl", out=False).printed


def test_a_gate_on_an_unknown_dimension_is_refused(project, serve):
    ran = project.suite(candidate=serve().model(), review=REVIEW | {"gates": {"suported": 0.9}}).run()
    assert ran.code == 2
    assert "Did you mean 'supported'" in " ".join(ran.result["reasons"])


def test_a_judges_failure_goes_to_review_and_people_overrule_it(project, serve, open_desk):
    judge = serve(lambda seen: "Seems fine" if "q0" in seen.prompt else verdict("pass"))
    project.suite(3, candidate=serve().model(), checks=[{"judge": "Is right.", **judge.model()}])
    assert project.run().code == 3
    desk = open_desk()
    (entry,) = waiting(desk)
    assert (entry.item.id, entry.item.cause) == ("c0", "no verdict")
    decide(desk, entry.number)
    asked = len(judge.seen)
    assert (project.run(rescore="last").code, len(judge.seen)) == (0, asked)
    assert project.cli("review", "add", out=False).code == 0
    decide(
        desk,
        next(each.number for each in waiting(desk) if each.item.id == "c1"),
        "REJECT",
        reason="incorrect",
    )
    ran = project.run(rescore="last")
    overruled = next(trial for trial in ran.trials if trial["case_id"] == "c1")
    assert (ran.code, overruled["scores"], overruled["labels"]) == (1, {"judge": 0}, {"judge": "fail"})
    assert "in place of 1" in overruled["notes"]["judge"]


@pytest.mark.parametrize("negate", [False, True])
def test_labels_calibrate_the_judge(project, serve, open_desk, negate):
    judge = serve(lambda seen: verdict("fail" if ("q1" in seen.prompt) != negate else "pass"))
    project.suite(
        40, candidate=serve().model(), checks=[{"judge": "Is so.", "negate": negate, **judge.model()}]
    )
    project.run()
    project.cli("review", "add", out=False)
    desk = open_desk()
    for entry in waiting(desk):
        decide(
            desk, entry.number, "REJECT" if "q1" in entry.item.output else "APPROVE_UNCHANGED", reason="other"
        )
    project.cli("review", "labels", "labels.jsonl", out=False)
    for options in ([], ["--suite", "."]):
        found = json.loads(
            "{"
            + project.cli("calibrate", "labels.jsonl", "--json", *options, out=False).printed.partition("{")[
                2
            ]
        )
        assert (found["kappa"], found["trust"], found["fp"] + found["fn"]) == (1, "TRUST", 0)
