import pytest

from tests.support.server import rejection


def test_a_resume_redoes_only_what_was_lost(project, serve):
    replies = {"q0": lambda: "wrong", "q1": lambda: rejection(400), "q2": lambda: rejection(503)}
    server = serve(lambda seen: replies.get(seen.prompt, lambda: seen.prompt)())
    first = project.suite(5, candidate=server.model(), retries=0).run()
    server.seen.clear()
    server.script = lambda seen: seen.prompt
    second = project.run(resume="last")
    assert [seen.prompt for seen in server.seen] == ["q2"]
    assert [trial["quality"] for trial in second.trials] == [0, 0, 1, 1, 1]
    assert second.result["rerun_of"] == first.result["run_id"] == second.trials[0]["carried_from"]
    assert project.cli("report", first.result["run_id"]).trials == first.trials


def test_a_missing_score_is_redone_without_asking_again(project, serve):
    project.write("check.py", "def reads(output, case): return output == open('answer').read()")
    server = serve()
    first = project.suite(candidate=server.model(), checks=["equals", {"python": "check.py:reads"}]).run()
    assert (first.code, first.trial["scores"]) == (3, {"equals": 1, "python": None})
    project.write("answer", "q0")
    second = project.run(resume=first.result["run_id"])
    assert (second.code, second.trial["scores"], len(server.seen)) == (0, {"equals": 1, "python": 1}, 1)


def test_a_larger_budget_finishes_the_run(project, serve):
    server = serve()
    candidate = server.model(price={"input": 0, "output": 2000})
    assert project.suite(20, candidate=candidate, budget_usd=0.1).run().code == 3
    assert project.suite(20, candidate=candidate, budget_usd=5).run(resume="last").code == 0
    assert len(server.seen) == 20


@pytest.mark.parametrize("part", ["dataset", "targets", "checks"])
def test_a_resume_is_refused_after_a_change(project, serve, part):
    server = serve()
    project.suite(candidate=server.model()).run()
    change = {
        "dataset": {"cases": 2},
        "targets": {"candidate": server.model(system="Be brief.")},
        "checks": {"checks": ["contains"]},
    }[part]
    ran = project.suite(**{"candidate": server.model()} | change).run(resume="last")
    assert (ran.code, len(server.seen)) == (2, 1)
    assert f"the {part} changed" in ran.reason
