"""Running a suite's judge over labelled answers. The labels are true by construction."""

import json
import re

import pytest

from gatewright.calibration.command import Options, calibrate
from gatewright.core.errors import EvidenceError, InputError
from tests.support.project import echo_cases
from tests.support.server import rejection

PRICE = {"input": 1000, "output": 2000}
CALL_USD = 0.02


def verdict(passes):
    return json.dumps(
        {"reason": "It is polite." if passes else "It is rude.", "label": "pass" if passes else "fail"}
    )


def sound(seen):
    return verdict("rude" not in seen.prompt)


def answers(cases=40):
    """A polite and a rude answer to each case."""
    return [
        {"id": f"c{number}", "output": f"a {tone} answer", "human": human}
        for number in range(cases)
        for tone, human in (("polite", "pass"), ("rude", "fail"))
    ]


@pytest.fixture
def judged(project, serve):
    """Writes a suite with a judge that follows a script, and gives that judge's server."""

    def write(script=sound, cases=40, judge=None, others=(), **settings):
        server = serve(script)
        check = {"judge": "Is polite.", **server.model(price=PRICE), **(judge or {})}
        project.write("app.py", "def answer(input):\n    return 'a polite answer'\n")
        project.suite(cases, checks=[check, *others], candidate={"python": "app.py:answer"}, **settings)
        return server

    return write


def run(project, rows=None, **options):
    file = (
        project.write("l.csv", rows) if isinstance(rows, str) else project.jsonl("l.jsonl", rows or answers())
    )
    return calibrate(file, Options(suite=project.folder / "gatewright.yaml", **options))


def recorded(project):
    lock = project.folder / "gatewright.lock"
    return list(json.loads(lock.read_text())["judges"].values()) if lock.exists() else []


def test_a_sound_judge_reaches_trust(project, judged):
    server = judged(lambda seen: verdict(True) if ">\nq7\n<" in seen.prompt else sound(seen))
    project.jsonl("l.jsonl", answers())

    ran = project.cli("calibrate", "l.jsonl", "--suite", "gatewright.yaml", "--json", out=False)

    found = json.loads(ran.printed[ran.printed.index("{") :])
    assert ran.code == 0
    assert [found[name] for name in ("tp", "fp", "fn", "tn", "invalid", "trust")] == [
        40,
        1,
        0,
        39,
        0,
        "TRUST",
    ]
    assert found["intervals"]["kappa"]["low"] < found["kappa"] == 0.975
    assert found["spent_usd"] == pytest.approx(80 * CALL_USD)
    assert [(row["id"], row["reason"]) for row in found["disagreements"]] == [("c7", "It is polite.")]
    (entry,) = recorded(project)
    assert (entry["trust"], entry["cases"], entry["kappa"]) == ("TRUST", 40, 0.975)
    assert (entry["name"], entry["model"]) == ("judge", "openai/gpt-5.4-mini")
    # The people's label is not among what the judge is shown.
    assert not any("pass" in seen.prompt or "fail" in seen.prompt for seen in server.seen)


def test_a_trusted_judge_decides_a_promotion(project, serve):
    judge = {"judge": "Is polite.", **serve(sound).model(price=0)}
    project.write("app.py", "def old(input):\n    return 'rude'\n\ndef new(input):\n    return 'polite'\n")
    cases = [case | {"split": "dev" if at < 40 else "test"} for at, case in enumerate(echo_cases(100))]
    arms = {"baseline": {"python": "app.py:old"}, "candidate": {"python": "app.py:new"}}
    project.suite(cases, checks=[judge], lanes={"promotion": {"repeats": 1}}, **arms)
    assert project.cli("dataset", "freeze", out=False).code == 0
    promotion = {"lane": "promotion", "db": str(project.folder / "shared.db")}
    assert project.run(**promotion).result["verdict"] != "PROMOTE"

    run(project)

    assert project.run(**promotion, reason="The judge is calibrated now.").result["verdict"] == "PROMOTE"


def test_a_new_calibration_replaces_the_old_one_downwards_too(project, judged):
    server = judged()
    run(project)
    server.script = lambda seen: verdict(True)
    assert run(project).recorded.previous_trust == "TRUST"
    assert [entry["trust"] for entry in recorded(project)] == ["REJECT_JUDGE"]


def test_a_judge_is_not_trusted_on_the_few_replies_that_parse(project, judged):
    judged(
        lambda seen: sound(seen) if re.search(r">\nq\d*[012]\n<", seen.prompt) else "Seems fine.", cases=110
    )
    found = run(project, answers(110)).calibration
    assert (found.kappa, found.cases, found.invalid, found.trust) == (1, 33, 154, "REJECT_JUDGE")
    assert "Seems fine." in found.invalid_rows[0].reason


@pytest.mark.parametrize(
    ("script", "settings", "cause"),
    [
        (lambda seen: rejection(401, "bad key"), {}, "bad key"),
        (lambda seen: rejection(400, "no json_schema here"), {}, "no json_schema here"),
        (
            lambda seen: rejection(503, "busy") if ">\nq9\n<" in seen.prompt else verdict(True),
            {"retries": 0},
            "busy",
        ),
        (lambda seen: verdict(True), {"budget_usd": 0.5, "concurrency": 32}, "budget"),
    ],
)
def test_an_outage_or_a_spent_budget_changes_no_trust(project, judged, script, settings, cause):
    judged()
    run(project)
    before = recorded(project)
    server = judged(script, **settings)
    with pytest.raises(EvidenceError, match=cause):
        run(project)
    assert recorded(project) == before
    assert len(server.seen) * CALL_USD <= settings.get("budget_usd", 10)


def test_exit_codes(project, judged, monkeypatch):
    monkeypatch.setenv("JUDGE_ACCESS", "open-sesame-now")
    judged(lambda seen: rejection(401, seen.headers["Authorization"]), judge={"api_key_env": "JUDGE_ACCESS"})
    project.jsonl("l.jsonl", answers())
    outage = project.cli("calibrate", "l.jsonl", "--suite", ".", out=False)
    assert (outage.code, recorded(project)) == (3, [])
    assert "sesame" not in outage.printed
    assert project.cli("calibrate", "l.jsonl", out=False).code == 2
    project.write("l.csv", "id,human,judge\na,pass,fail\nb,fail,pass\n")
    rejected = project.cli("calibrate", "l.csv", out=False)
    assert rejected.code == 0
    assert "REJECT_JUDGE: this judge may annotate only" in rejected.printed


def test_a_transient_fault_is_retried_and_the_cache_pays_once(project, judged):
    server = judged(lambda seen: sound(seen) if seen.number else rejection(503, headers={"Retry-After": "0"}))
    first, second = run(project, cache=True).recorded, run(project, cache=True).recorded
    assert (first.calls, len(server.seen)) == (81, 81)
    assert (second.calls, second.cache_hits, second.spent_usd) == (0, 80, 0)


def test_a_judge_column_uses_the_suites_labels_and_records_nothing(project, judged):
    server = judged(
        judge={"labels": {"1": 0, "2": 0.5, "3": 1}, "threshold": 0.5, "api_key_env": "UNSET_KEY"}
    )
    rows = [{"id": f"c{at}", "human": 1 + at % 3, "judge": (1, 3, 2)[at % 3]} for at in range(39)]
    found = run(project, rows).calibration
    assert (found.tp, found.tn, found.trust) == (26, 13, "TRUST")
    assert (recorded(project), server.seen) == ([], [])


def test_a_judge_column_does_not_stand_in_for_the_judge(project, judged):
    judged(lambda seen: verdict(True))
    assert (
        run(project, [row | {"judge": row["human"]} for row in answers()]).calibration.trust == "REJECT_JUDGE"
    )


def test_the_test_split_is_never_shown_to_the_judge(project, judged):
    cases = [case | {"split": "test" if at >= 20 else "dev"} for at, case in enumerate(echo_cases(40))]
    server = judged(cases=cases)
    renamed = {"id": "other", "input": " q39 ", "output": "x", "human": "pass"}
    marked = {"id": "new", "input": "q50", "output": "x", "human": "pass", "Split": "Test"}
    findings = run(project, [*answers(), renamed, marked])
    assert findings.left_out == {"in the test split": 42}
    assert (findings.calibration.cases, findings.calibration.trust) == (20, "ANNOTATE_ONLY")
    assert max(int(re.search(r"q(\d+)", seen.prompt)[1]) for seen in server.seen) == 19


def test_the_file_comes_before_the_dataset(project, judged):
    cases = [case | {"metadata": {"city": "Oslo"}} for case in echo_cases(2)]
    server = judged(
        cases=cases, judge={"judge": "Says {{ expected }} of {{ metadata.city }}."}, concurrency=1
    )
    rows = """id,input,expected,city,context,output,human
        c0,,,,,polite,pass
        c0,,,Rome,"[""one"", ""two""]",rude,fail
        c1,Why?,because,Bern,,polite,pass"""
    findings = run(project, re.sub(r"\n +", "\n", rows))
    rubrics = [re.search(r"Says .*", seen.json["messages"][0]["content"])[0] for seen in server.seen]
    assert rubrics == ["Says q0 of Oslo.", "Says q0 of Rome.", "Says because of Bern."]
    assert '\n["one", "two"]\n' in server.seen[1].prompt
    assert "\nWhy?\n" in server.seen[2].prompt
    assert findings.calibration.accuracy == 1


@pytest.mark.parametrize(
    ("setup", "row", "message"),
    [
        ({}, {"id": "c99"}, "l.jsonl:81: the row has no input"),
        ({}, {"human": "maybe"}, "l.jsonl:81: human is 'maybe'"),
        ({"judge": {"judge": "correctness"}}, {"input": "new"}, "l.jsonl:81: this rubric needs an expected"),
        ({"judge": {"judge": "faithfulness"}}, {}, "l.jsonl:1: this rubric needs a context"),
        ({"judge": {"judge": "Mentions {{ metadata.city }}"}}, {}, "l.jsonl:1: the template failed"),
        ({"judge": {"threshold": 0}}, {}, "Set a `threshold`"),
        ({"judge": {"where": {"topic": "tax"}}}, {}, "every row is left out: the check does not apply (81)"),
        ({"judge": {"model": "openai/house-7b", "price": None}, "budget_usd": 1}, {}, "has no price"),
    ],
)
def test_all_is_validated_before_any_call(project, judged, setup, row, message):
    server = judged(**setup)
    with pytest.raises(InputError) as refused:
        run(project, [*answers(), {"id": "c0", "output": "x", "human": "pass"} | row])
    assert message in str(refused.value)
    assert not server.seen


def test_one_of_several_judges_is_chosen_by_name(project, judged, serve):
    other = serve(sound)
    own = {"judge": "Is kind.", "name": "kind", **other.model()}
    cases = [case | {"checks": [own]} for case in echo_cases(40)]
    first = judged(cases=cases, others=[{"judge": "Is civil.", "name": "civil", **other.model()}])
    with pytest.raises(InputError, match="--check: judge, civil"):
        run(project)
    with pytest.raises(InputError, match="Did you mean 'civil'"):
        run(project, check="civl")
    run(project, check="civil")
    run(project, check="kind")
    assert sorted(entry["name"] for entry in recorded(project)) == ["civil", "kind"]
    assert not first.seen


def test_answers_that_a_run_would_not_judge_earn_no_trust(project, judged):
    judged(judge={"extract": "a polite .*"})
    findings = run(project, [*answers(), {"id": "c0", "output": " ", "human": "fail"}])
    assert findings.left_out == {"`extract` found nothing in the answer": 40, "no answer to judge": 1}
    assert findings.calibration.trust == "ANNOTATE_ONLY"


def test_people_answer_a_negated_rubric_as_the_judge_does(project, judged):
    judged(judge={"negate": True})
    findings = run(project)
    assert (findings.calibration.tp, findings.calibration.kappa) == (40, 1)
    assert "negated" in findings.notes[0]


def test_dimensions_are_split_at_the_threshold(project, judged):
    def marks(seen):
        return json.dumps({"reason": "", "scores": {"tone": 0 if "rude" in seen.prompt else 2, "facts": 1}})

    judged(marks, judge={"judge": {"tone": "Is polite.", "facts": "Is right."}, "threshold": 0.75})
    assert run(project).calibration.trust == "TRUST"


def test_a_conversation_is_judged_from_its_replies(project, judged):
    server = judged(cases=[{"id": "talk", "input": {"turns": ["Hi", "Bye"]}}])
    with pytest.raises(InputError, match="2 turns"):
        run(project, [{"id": "talk", "output": "See you", "human": "pass"}])
    run(project, 'id,human,output\ntalk,pass,"[""Hello"", ""See you""]"')
    assert '[{"user": "Hi", "assistant": "Hello"}]' in server.seen[0].prompt
