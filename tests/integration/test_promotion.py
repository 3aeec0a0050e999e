import pytest

from gatewright.files.lock import Lock
from tests.support.project import Project, echo_cases
from tests.support.repository import git
from tests.support.server import rejection


def split_cases(test=60):
    return [
        case | {"split": "dev" if index < 10 else "test"} for index, case in enumerate(echo_cases(10 + test))
    ]


@pytest.fixture
def old(serve):
    return serve(lambda seen: seen.prompt if int(seen.prompt[1:]) % 2 else "wrong")


@pytest.fixture
def new(serve):
    return serve()


@pytest.fixture
def frozen(project, old, new, monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITLAB_CI"):
        monkeypatch.delenv(name, raising=False)

    def write(cases=None, **settings):
        project.suite(
            cases or split_cases(), **{"baseline": old.model(), "candidate": new.model()} | settings
        )
        assert project.cli("dataset", "freeze", out=False).code == 0
        return project

    return write


def test_the_test_split_is_used_once_for_each_candidate(frozen, new):
    project = frozen()
    first = project.run(lane="promotion")
    assert (first.result["verdict"], first.code, len(new.seen)) == ("PROMOTE", 0, 180)
    assert {seen.prompt for seen in new.seen} == {f"q{index}" for index in range(10, 70)}
    refused = project.run(lane="promotion")
    assert (refused.code, len(new.seen)) == (2, 180)
    assert "--reason" in refused.reason
    again = project.run(lane="promotion", reason="The provider had a bad day")
    assert (again.result["test_split"]["earlier_uses"], again.code) == (1, 0)
    assert "bad day" in (again.out / "report.md").read_text()
    other = frozen(candidate=new.model(system="Be brief.")).run(lane="promotion").result["test_split"]
    assert (other["earlier_uses"], other["earlier_uses_by_any"]) == (0, 2)


def test_a_hold_is_exit_4(frozen, old):
    ran = frozen(candidate=old.model(version=2)).run(lane="promotion")
    assert (ran.result["verdict"], ran.code) == ("HOLD", 4)


def test_too_few_cases_are_refused_before_the_split_is_used(frozen, new):
    refused = frozen(split_cases(49)).run(lane="promotion")
    assert (refused.code, new.seen) == (2, [])
    assert "too few for any PROMOTE" in refused.reason
    allowed = frozen(split_cases(49), policy={"min_cases": 40}).run(lane="promotion")
    assert allowed.result["test_split"]["earlier_uses"] == 0


def test_the_dataset_must_be_frozen_and_unchanged(project, frozen, old, new):
    arms = {"baseline": old.model(), "candidate": new.model()}
    assert "frozen" in project.suite(split_cases(), **arms).run(lane="promotion").reason
    frozen().suite(split_cases(61), **arms)
    for lane in ("promotion", None):
        assert "has changed since it was frozen" in project.run(lane=lane).reason
    assert new.seen == []


def test_a_resume_is_no_second_use_and_cannot_change_the_rules(frozen, new):
    new.script = lambda seen: seen.prompt if seen.number < 50 else rejection(401)
    project = frozen()
    assert project.run(lane="promotion").code == 3
    new.script = lambda seen: seen.prompt
    assert "rules of the promotion changed" in frozen(policy={"promote_gain": 0.01}).run(resume="last").reason
    resumed = frozen().run(resume="last").result
    assert (resumed["lane"], resumed["verdict"], resumed["test_split"]["earlier_uses"]) == (
        "promotion",
        "PROMOTE",
        0,
    )


def test_the_record_survives_a_fresh_checkout_through_git(frozen, new, tmp_path_factory):
    project, elsewhere = frozen(), tmp_path_factory.mktemp("ci")
    for command in (
        ["init"],
        ["add", "."],
        ["commit", "-m", "Start"],
        ["clone", "--bare", ".", elsewhere / "origin"],
    ):
        git(project.folder, *command)

    def checkout(name):
        git(elsewhere, "clone", "--depth=1", (elsewhere / "origin").as_uri(), name)
        return Project(elsewhere / name)

    assert checkout("first").run(lane="promotion").code == 0
    assert checkout("second").run(lane="promotion").code == 2
    cut_off = checkout("third")
    (elsewhere / "origin").rename(elsewhere / "gone")
    assert (cut_off.run(lane="promotion", reason="again").code, len(new.seen)) == (3, 180)


def test_of_runs_that_share_a_database_only_one_gets_the_split(frozen, new, postgres_url):
    project = frozen()
    runs = [project.start("run", "--lane", "promotion", "--db", postgres_url) for _ in range(3)]
    printed = [run.communicate()[0] for run in runs]
    assert (sorted(run.returncode for run in runs), len(new.seen)) == ([0, 2, 2], 180), printed


def test_a_ci_job_with_nowhere_to_keep_the_record_has_no_result(frozen, monkeypatch):
    project = frozen()
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_EVENT_NAME", "workflow_dispatch")
    assert project.run(lane="promotion").code == 3


@pytest.fixture
def judge(serve):
    def grade(seen):
        return '{"reason": "compared", "label": "%s"}' % ("fail" if "wrong" in seen.prompt else "pass")

    server = serve(grade)
    return lambda model: {"judge": "The answer repeats the input.", **server.model(model, price=0)}


def calibrate(project):
    """On labels that are true by construction."""
    rows = [
        {"id": f"l{n}", "input": f"x{n}", "output": f"x{n}" if n % 2 else "wrong", "human": bool(n % 2)}
        for n in range(40)
    ]
    ran = project.cli(
        "calibrate", project.jsonl("labels.jsonl", rows), "--suite", "gatewright.yaml", out=False
    )
    assert "TRUST" in ran.printed


def test_a_judge_decides_a_promotion_only_once_it_is_trusted(frozen, judge):
    project = frozen(checks=[judge("openai/grader")])
    held = project.run(lane="promotion")
    assert (held.result["verdict"], held.code) == ("HOLD", 4)
    assert "has not been calibrated" in held.reason
    calibrate(project)
    assert project.run(lane="promotion", reason="Calibrated since").result["verdict"] == "PROMOTE"


def test_a_candidate_cannot_be_promoted_by_its_own_model(frozen, judge):
    project = frozen(checks=[judge("openai/gpt-5.4-mini-2026-03-17")])
    calibrate(project)
    held = project.run(lane="promotion")
    assert held.code == 4
    assert "the candidate's own model" in held.reason


def test_rescoring_under_easier_rules_cannot_promote(frozen):
    assert frozen(policy={"promote_gain": 0.9, "cost_saving": 0.9}).run(lane="promotion").code == 4
    eased = frozen()
    for _ in range(2):
        ran = eased.run(rescore="last")
        assert (ran.code, "have changed since the test split was used" in ran.reason) == (4, True)


def test_editing_or_growing_the_split_gives_no_second_try(frozen):
    assert frozen().run(lane="promotion").code == 0
    cases = split_cases(70)
    cases[20]["input"] += " "
    assert "one try" in frozen(cases).run(lane="promotion").reason
    new_split = [case | {"split": "test"} for case in echo_cases(200)[100:]]
    assert frozen(new_split).run(lane="promotion").result["test_split"]["earlier_uses"] == 0


def test_gates_do_not_stand_in_for_a_rejected_judge(frozen, judge):
    project = frozen(checks=[judge("openai/grader"), {"max_length": 99, "gate": True}])
    digest = project.run(lane="static").manifest["checks"]["judge"]["contents"]["judge"]
    Lock.beside(project.folder).put("judges", digest, {"trust": "REJECT_JUDGE"})
    assert "calibration rejected" in project.run(lane="promotion").reason


def test_splitting_keeps_critical_cases_in_every_lane(project, new):
    project.suite([case | {"critical": case["id"] < "c2"} for case in echo_cases(100)], candidate=new.model())
    project.cli("dataset", "split", out=False)
    assert project.run(lane="smoke").gate("critical")["total"] == 12


def test_a_run_that_cannot_start_does_not_use_the_split(frozen, closed_url):
    project = frozen(candidate={"http": closed_url, "start": "exit 1"})
    assert ["one try" in project.run(lane="promotion").reason for _ in range(2)] == [False, False]
