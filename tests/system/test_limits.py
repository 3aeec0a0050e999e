"""Each limit of docs/limits.md, met through the command, in a process that has a cap on memory and time."""

import gzip
import json
import resource
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from aiohttp import web

MB = 2**20
# Of processor time, which a busy machine does not use up. Without the limits, most of these would not end.
CAPS = {resource.RLIMIT_AS: 2048 * MB, resource.RLIMIT_CPU: 60, resource.RLIMIT_CORE: 0}
BACKTRACKS, ENDLESS_FOR_IT = "(a|aa)+$", "'a' * 80 + '!'"


@pytest.fixture
def capped(project, monkeypatch):
    def cap():
        for kind, most in CAPS.items():
            resource.setrlimit(kind, (most, most))

    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # each thread reserves memory
    monkeypatch.setattr(project, "start", partial(project.start, preexec_fn=cap))
    return project


def run(project, *answers, **settings):
    """Each answer is a Python expression, and has a case that expects `x`."""
    project.write("app.py", "def answer(text):\n    return eval(text)\n")
    cases = [{"id": f"c{at}", "input": text, "expected": "x"} for at, text in enumerate(answers or ["'x'"])]
    return project.suite(cases, **{"candidate": {"python": "app.py:answer"}} | settings).cli("run")


def by_case(ran):
    return sorted(ran.trials, key=lambda trial: int(trial["case_id"][1:]))


def test_the_largest_inputs_work(capped):
    merged = ", ".join(f"{{k{number}: 1}}" for number in range(50_000))
    capped.write(
        "large.yaml",
        f"- {{id: c0, input: {'a b ' * (3 * MB)}, expected: x}}\n"
        f"- {{id: c1, input: a, expected: x, metadata: {{<<: [{merged}], deep: {'[' * 97}{']' * 97}}}}}\n",
    )
    checks = [{"contains": "{{ (input | upper)[:0] }}x"}, {"equals": "${A:-" * 60_000, "negate": True}]
    ran = run(capped, dataset="large.yaml", candidate={"command": "echo x"}, checks=checks)
    assert (ran.code, len(ran.trials)) == (0, 2)


def test_answers_count_up_to_their_limits_and_fail_past_them(capped):
    within = [
        f"'x' * {32 * MB}",
        "__import__('json').loads('[' * 99 + '\"x\"' + ']' * 99)",
        r"'x ' + '\u0301\u0316' * 500_000",
        "'x ' + 'sk-' * 200_000 + ' ' + 'apikey:' * 100_000",
    ]
    past = [f"'x' * {32 * MB + 1}", f"['x' * {MB}] * 33", "__import__('json').loads('[' * 101 + ']' * 101)"]
    trials = by_case(run(capped, *within, *past, checks=["contains"]))
    assert [trial["scores"]["contains"] for trial in trials[:4]] == [1] * 4
    assert [trial["error"] for trial in trials[4:]] == [
        *["the answer is larger than the limit of 32 MB"] * 2,
        "the answer is nested more than 100 levels deep",
    ]


def test_a_reply_that_swells_or_never_ends_is_cut_off(capped, serve):
    async def reply(seen):
        if b"gzip" in seen.body:
            return web.Response(body=gzip.compress(b"a" * MB) * 500, headers={"Content-Encoding": "gzip"})
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(seen.raw)
        while True:
            await stream.write(b"data: " + b"a" * MB + (b"\n\n" if b"events" in seen.body else b""))

    target = {"http": serve(reply).url, "read": {"delta": "message"}}
    ran = run(capped, "gzip", "one line", "events", candidate=target, baseline={"command": "yes"})
    assert {trial["error"] for trial in ran.trials} == {"the answer is larger than the limit of 32 MB"}


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("a.jsonl", lambda: json.dumps({"input": "a" * 17 * MB}), "a.jsonl:1: this row is larger"),
        ("a.json", lambda: "[" * MB, "nested more than 100 levels"),
        ("a.yaml", lambda: "[" * MB, "nested more than 100 levels"),
        (
            "a.yaml",
            lambda: "- &a0 [x]\n" + "".join(f"- &a{at + 1} [*a{at}, *a{at}]\n" for at in range(60)),
            "the aliases expand to more than 100 MB",
        ),
    ],
)
def test_a_dataset_past_a_limit_is_refused(capped, name, text, problem):
    capped.write(name, text())
    ran = run(capped, dataset=name)
    assert ran.code == 2 and problem in ran.reason


@pytest.mark.parametrize(("name", "limit"), [("a.jsonl", 4096), ("a.json", 256), ("a.yaml", 64)])
def test_a_file_past_its_limit_is_refused_unread(capped, name, limit):
    with (capped.folder / name).open("wb") as sparse:
        sparse.truncate(limit * MB + 1)
    ran = run(capped, dataset=name)
    assert ran.code == 2 and f"larger than the limit of {limit:,} MB" in ran.reason


@pytest.mark.parametrize(
    ("checks", "problem"),
    [
        (["equals"] * 1001, "limit of 1,000 checks"),
        ([{"regex": "((a{1000}){1000}){1000}"}], "limit of 100,000 parts"),
        ([{"regex": "(" * 500 + "a" + ")" * 500}], "nested too deeply"),
        ([{"equals": "x", "path": "(" * 1000 + "a" + ")" * 1000}], "nested too deeply"),
        ([{"equals": "x", "path": "|".join(["[@, @]"] * 40)}], "limit of 1,000 copies"),
        ([{"json_schema": {"$schema": [1]}}], "not a JSON Schema"),
        ([{"equals": "{{ " + "(" * 500 + "1" + ")" * 500 + " }}"}], "nested too deeply"),
        ([{"equals": "{{ 9 ** (9 ** 9) }}"}], "more than 10,000 bits"),
        ([{"equals": "{{ input | center(10 ** 11) }}"}], "limit of 64 MB"),
        ([{"equals": "{% for _ in range(99999) %}" * 3 + "{% endfor %}" * 3}], "limit of 2 s"),
    ],
)
def test_a_suite_past_a_limit_is_refused(capped, checks, problem):
    ran = run(capped, checks=checks)
    assert ran.code == 2 and problem in ran.reason and len(ran.printed) < 1000


@pytest.mark.parametrize("check", [{"regex": BACKTRACKS}, {"json_schema": {"pattern": BACKTRACKS}}])
def test_a_pattern_that_backtracks_gives_no_score_and_holds_up_no_other_case(capped, check):
    ran = run(capped, *[f"'\"' + {ENDLESS_FOR_IT} + '\"'"] * 60, "'\"b\"'", checks=[check | {"negate": True}])
    *slow, quick = by_case(ran)
    assert ran.code == 3 and quick["accepted"]
    assert all(trial["accepted"] is None and "ran out of time" in str(trial["notes"]) for trial in slow)


def test_text_that_redact_cannot_search_is_not_kept(capped):
    answers = ["'xy' * 10_000_000", *[f"{ENDLESS_FOR_IT} + 'x'"] * 60]
    ran = run(capped, *answers, checks=["contains"], redact=[BACKTRACKS, "(x|y)*z|!x"])
    assert {trial["output"] for trial in ran.trials} == {"[REDACTED]"}


def test_a_check_past_a_limit_gives_no_score_even_when_negated(capped):
    checks = [
        {"similar": "b" * 60_000},
        {"json_schema": None},
        {"equals": "x", "path": "a"},
    ]
    ran = run(capped, "'[' * 30_000 + ']' * 30_000", checks=[each | {"negate": True} for each in checks])
    assert ran.code == 3 and set(ran.trial["scores"].values()) == {None}


def test_a_page_past_a_limit_is_a_finding(capped):
    capped.write("large.md", "a" * (5 * MB + 1))
    capped.write("slow.md", "![" * 100_000)
    ran = capped.cli("docs", out=False)
    assert ran.code == 1
    assert "limit of 5 MB" in ran.printed and "slow.md" in ran.printed and "too long to parse" in ran.printed


def test_a_report_that_defines_entities_passes_nothing(capped):
    entities = "".join(f'<!ENTITY e{at + 1} "&e{at};&e{at};">' for at in range(60))
    capped.write("bomb", f'<!DOCTYPE a [<!ENTITY e0 "a">{entities}]><testsuite>&e60;</testsuite>')
    service = {"paths": ["."], "tests": {"unit": {"run": "cp bomb junit.xml", "junit": "junit.xml"}}}
    capped.write("gatewright.ci.yaml", json.dumps({"services": {"a": service}}))
    ran = capped.cli("test")
    assert ran.code != 0 and "defines XML entities" in ran.printed


def test_a_production_record_past_a_limit_holds_up_no_other(capped):
    outputs = ["a", "a" * 17 * MB, json.loads("[" * 101 + "]" * 101), "a"]
    capped.jsonl("records.jsonl", [{"id": at, "output": output} for at, output in enumerate(outputs)])
    capped.suite(candidate={"command": "cat"}, checks=[{"max_length": 5}], monitor={})
    printed = capped.cli("monitor", "--once", "--file", "records.jsonl", out=False).printed
    assert "records.jsonl:2: this row is larger" in printed
    assert "records.jsonl:3: the data is nested" in printed
    assert "Left out as invalid: 2 records" in printed
    with closing(sqlite3.connect(capped.folder / ".gatewright" / "gatewright.db")) as store:
        assert store.execute("select count(*) from production_records").fetchone() == (2,)
