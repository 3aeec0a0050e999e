"""`recorded` and `run` targets, and `compare`."""

import pytest

from tests.support.project import echo_cases

RIGHT = {"6b_finetuning": 286, "175b_finetuning": 458, "6b_verification": 515, "175b_verification": 742}


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict", "interval"),
    [
        ("175b_finetuning", "175b_verification", "PROMOTE", (0.186, 0.245)),
        ("175b_finetuning", "6b_verification", "HOLD", (0.014, 0.072)),
        ("175b_verification", "6b_verification", "REJECT", (-0.200, -0.144)),
        ("6b_finetuning", "6b_finetuning", "HOLD", (-0.003, 0.003)),
    ],
)
def test_gsm8k_gives_the_published_counts(project, shared_data, baseline, candidate, verdict, interval):
    data = shared_data / "gsm8k"
    ran = project.suite(
        dataset=str(data / "cases.jsonl"),
        baseline={"recorded": str(data / f"{baseline}.jsonl")},
        candidate={"recorded": str(data / f"{candidate}.jsonl")},
        checks=[{"number": "{{ expected }}", "extract": "A: (.*)"}],
    ).run()
    assert [arm["accepted"] for arm in ran.result["arms"].values()] == [RIGHT[baseline], RIGHT[candidate]]
    quality = ran.result["comparison"]["quality"]
    assert (quality["low"], quality["high"]) == pytest.approx(interval, abs=0.004)
    compared = project.cli("compare", data / f"{baseline}.scores.csv", data / f"{candidate}.scores.csv")
    assert compared.result["comparison"]["quality"] == quality
    assert compared.result["verdict"] == ran.result["verdict"] == verdict
    assert compared.code == ran.code == (1 if verdict == "REJECT" else 0)


def test_a_case_absent_from_a_recording_is_missing(project):
    project.jsonl("saved.jsonl", [{"id": "c0", "output": "q0"}])
    ran = project.suite(2, candidate={"recorded": "saved.jsonl"}).run()
    assert [trial["quality"] for trial in ran.trials] == [1, None]
    assert (ran.code, ran.result["missing_evidence"][0]["case_ids"]) == (3, ["c1"])


def test_a_recording_has_its_own_repeats(project, serve):
    project.jsonl(
        "saved.jsonl", [{"id": "c0", "output": text, "repeat": n} for n, text in ((1, "q0"), (2, "x"))]
    )
    ran = project.suite(baseline={"recorded": "saved.jsonl"}, candidate=serve().model(), repeats=3).run()
    assert [(arm["planned"], arm["quality"]) for arm in ran.result["arms"].values()] == [(2, 0.5), (3, 1)]


def test_an_earlier_run_is_a_baseline_for_the_inputs_it_was_asked(project, serve):
    server = serve()
    first = project.suite(3, candidate=server.model()).run()
    cases = echo_cases(3)
    cases[2]["input"] = "reworded"
    ran = project.suite(cases, baseline={"run": first.result["run_id"]}, candidate=server.model()).run()
    assert [trial["output"] for trial in ran.trials if trial["arm"] == "baseline"] == ["q0", "q1", None]
    assert (len(server.seen), ran.result["spent_usd"]) == (6, pytest.approx(first.result["spent_usd"]))


def test_two_runs_compare(project, serve):
    old = project.suite(60, candidate=serve(lambda seen: seen.prompt.replace("1", "")).model()).run()
    new = project.suite(60, candidate=serve().model()).run()
    ids = old.result["run_id"], new.result["run_id"]
    compared = project.cli("compare", *ids)
    assert (compared.result["verdict"], compared.result["comparison"]["wins"]) == ("PROMOTE", 15)
    assert project.cli("compare", *reversed(ids)).code == 1
    project.suite(60, candidate=serve().model(), checks=["contains"]).run()
    assert "different checks" in project.cli("compare", ids[0], "last").printed


def test_score_files_that_do_not_pair_are_no_result(project):
    project.write("old.csv", "id,score\na,1\nb,1\n")
    project.write("new.csv", "id,score\nc,1\n")
    ran = project.cli("compare", "old.csv", "new.csv")
    assert (ran.code, ran.result["verdict"]) == (3, None)
    assert sorted(case for gap in ran.result["missing_evidence"] for case in gap["case_ids"]) == [
        "a",
        "b",
        "c",
    ]


def test_four_passing_cases_prove_nothing(project):
    project.write("scores.csv", "id,score\na,1\nb,1\nc,1\nd,1\n")
    result = project.cli("compare", "scores.csv", "scores.csv").result
    assert result["verdict"] == "HOLD"
    assert result["comparison"]["quality"]["low"] < -0.5


def test_a_rejected_run_never_becomes_the_last_baseline(project, serve):
    project.suite(60, candidate=serve().model()).run()
    project.suite(60, baseline={"run": "last"}, candidate=serve(lambda seen: seen.prompt[:2]).model())
    assert [project.run().code, project.run().code] == [1, 1]


def test_a_run_does_not_overwrite_its_own_recording(project):
    recording = project.jsonl("trials.jsonl", [{"id": "c0", "output": "q0"}])
    saved = recording.read_text()
    assert project.suite(candidate={"recorded": "trials.jsonl"}).run(out=project.folder).code == 2
    assert recording.read_text() == saved


def test_a_check_on_tools_needs_a_target_that_reports_them(project):
    settings = {
        "candidate": {"recorded": "saved.jsonl"},
        "checks": [{"tools": "delete", "match": "forbidden"}],
    }
    project.jsonl("saved.jsonl", [{"id": "c0", "output": "done"}])
    assert "reports no tool calls" in project.suite(**settings).run().reason
    project.jsonl("saved.jsonl", [{"id": "c0", "output": "done", "tool_calls": [{"name": "delete"}]}])
    assert project.run().code == 1
