import pytest

from gatewright.calibration.command import Options, calibrate
from gatewright.calibration.summary import summary_lines
from gatewright.calibration.vocabulary import Vocabulary
from gatewright.core.errors import InputError


def counts(path, **options):
    found = calibrate(path, Options(**options)).calibration
    return found.tp, found.fp, found.fn, found.tn, found.invalid


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("pass", "fail"),
        (" Yes ", "NO"),
        ("TRUE", "False"),
        ("1", "0"),
        ("Pass.", "ｆａｉｌ"),
        ("1.00E+00", "0.00E+00"),
        ("1.0", "0,0"),
        ("Relevant", "not relevant"),
    ],
)
def test_labels_as_people_type_them(write, yes, no):
    text = f"\ufeffID;Human;Judge\r\na;{yes};pass\r\nb;{no};{yes}\r\n\r\nc;{no};{no}\r\nd;pass;{yes}\r\n"
    assert counts(write("labels.csv", text)) == (2, 1, 0, 1, 0)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.jsonl", '{"id": 1, "human": true, "judge": 0}\n{"id": 2, "human": 0.0}\n'),
        ("l.json", '[{"id": 1, "human": "pass", "judge": false}, {"id": 2, "human": 0, "judge": NaN}]'),
        ("l.yaml", "- {id: 1, human: yes, judge: no}\n- {id: 2, human: False, judge: null}\n"),
        ("l.tsv", "id\thuman\tjudge\n1\ty\tn\n2\tn\n"),
    ],
)
def test_every_format(write, name, text):
    assert counts(write(name, text)) == (0, 0, 1, 0, 1)


@pytest.mark.parametrize("cell", ["", " ", "unsure", "N/A", "0.5", "-1", "not pass"])
def test_an_unreadable_judge_is_never_a_fail(write, cell):
    assert counts(write("l.csv", f"id,human,judge\na,fail,{cell}\nb,pass,pass\n")) == (1, 0, 0, 0, 1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,human,judge\na,pass,pass\nb,pas,pass\n", "l.csv:3: human is 'pas'"),
        ("id,human,judge\na,,pass\n", "l.csv:2: human is empty"),
        ("id,human,judge\n,pass,pass\n", "l.csv:2: this row has no id"),
        ("id,human,judge\na,pass,pass\na,fail,pass\n", "l.csv:3: this answer to 'a' is also at l.csv:2"),
        ("id,humna,judge\na,pass,pass\n", "Is 'humna' meant to be 'human'"),
        ("id,human,jugde\na,pass,pass\n", "no `judge` column"),
        ("id,human,output\na,pass,Hello\n", "give --suite"),
        ("id,human,judge\n", "no rows"),
        ("id,human,judge,metadata\na,pass,pass,[1]\n", "l.csv:2: metadata must be a mapping"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(write, text, message):
    with pytest.raises(InputError) as refused:
        counts(write("l.csv", text))
    assert message in str(refused.value)


def test_more_than_two_labels_are_split_by_the_options(write):
    scale = write("scale.csv", "id,human,judge\na,5,4\nb,1,4\nc,2,1\nd,4,6\n")
    assert counts(scale, pass_labels=["4", "5"], fail_labels=["1", "2", "3"]) == (1, 1, 0, 1, 1)
    relevance = write("r.csv", "id,human,judge\na,relevant,Partially relevant\nb,hallucinated,not_relevant\n")
    assert counts(relevance) == (0, 0, 1, 1, 0)
    assert counts(relevance, pass_labels=["partially-relevant"]) == (1, 0, 0, 1, 0)


@pytest.mark.parametrize(
    "options", [{"pass_labels": ["A"], "fail_labels": ["a"]}, {"check": "tone"}, {"cache": True}]
)
def test_options_that_cannot_apply_are_refused(write, options):
    with pytest.raises(InputError, match=r"^--"):
        counts(write("l.csv", "id,human,judge\na,pass,pass\n"), **options)


def test_a_judges_own_labels_come_before_the_usual_ones():
    is_toxic = Vocabulary({"yes": False, "no": True})
    assert [is_toxic.passes(label) for label in ("Yes", "y", "n", "pass")] == [False, False, True, True]
    stars = Vocabulary({"1": False, "2": False, "3": True})
    assert [stars.passes(label) for label in (1, "3.0", 0, "fail")] == [False, True, None, False]


def test_text_is_printed_literally_and_without_secrets(write, monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "hunter2-hunter2")
    rows = "::error::x,pass,fail,\x1b[31m hunter2-hunter2,hunter2-hunter2\nb,pass,pass,,hunter2-hunter2\n"
    findings = calibrate(write("l.csv", f"id,human,judge,reason,topic\n{rows}"), Options())
    lines = summary_lines(findings)
    assert "    reason: \\x1b[31m ${APP_TOKEN}" in lines
    assert "hunter2" not in repr(findings)
    assert not any(line.lstrip().startswith("::") for line in lines)
