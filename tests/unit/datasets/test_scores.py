import pytest

from gatewright.core.errors import InputError
from gatewright.datasets import ScoreRow, load_scores


@pytest.mark.parametrize(
    ("cell", "score"),
    [
        ("0.75", 0.75),
        ("0,75", 0.75),
        ("0,125", 0.125),
        ("1,00", 1),
        ("7,5E-01", 0.75),
        ("75%", 0.75),
        ("0,5 %", 0.005),
        ("TRUE", 1),
        (" Fail ", 0),
        ("0", 0),
        ("", None),
        ("NaN", None),
        ("n/a", None),
    ],
)
def test_scores_as_typed(write, cell, score):
    assert load_scores(write("s.csv", f"id;score\na;{cell}")) == {"a": [ScoreRow(score)]}


@pytest.mark.parametrize("cell", ["1234.5", "1234,5", "1.234,5", "1,234.5", "1\u202f234,5", "1234.5 ms"])
def test_amounts_that_have_one_reading(write, cell):
    path = write("s.csv", f"id;score;cost_usd;latency_ms\na;1;$0.50;{cell}")
    assert load_scores(path) == {"a": [ScoreRow(1, 0.5, 1234.5)]}


def test_cases_keep_file_order_and_rows_follow_their_repeats(write):
    scores = load_scores(write("s.csv", "id,repeat,score\nb,10,1\na,1,0\nb,2,0.5"))
    assert list(scores.items()) == [("b", [ScoreRow(0.5), ScoreRow(1)]), ("a", [ScoreRow(0)])]


def test_json_scores_that_are_missing_stay_missing(write):
    lines = '{"id":1,"score":true}\n{"id":2,"score":null}\n{"id":3,"score":NaN}\n{"id":4.0}'
    scores = load_scores(write("s.jsonl", lines))
    assert {key: rows[0].score for key, rows in scores.items()} == {"1": 1, "2": None, "3": None, "4": None}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.csv", "id,score\na,4", "Rescale"),
        ("s.csv", "id,score\na,-0.1", "Rescale"),
        ("s.csv", "id,score\na,#DIV/0!", "s.csv:2: score is '#DIV/0!'"),
        ("s.csv", "id,score\na,0,75", "3 cells"),
        ("s.csv", "id,score\n,1", "no id"),
        ("s.csv", "id,score\na,1\nAverage,1", "looks like a summary"),
        ("s.csv", "id,score,cost_usd\na,1,-1", "negative"),
        ("s.csv", "id,score,cost_usd\na,1,inf", "not a number"),
        ("s.csv", "id;score;latency_ms\na;1;2,500", "decimals or thousands"),
        ("s.csv", "id;score;latency_ms\na;1;2.500\nb;0,5;9", "decimals or thousands"),
        ("s.jsonl", '{"id":7,"score":1}\n{"id":"7","score":1}', "also used at s.jsonl:1"),
        ("s.jsonl", '{"id":7,"value":1}', "no 'score' column"),
        ("s.jsonl", '{"id":7,"score":[1]}', "not a number"),
    ],
)
def test_invalid_score_files(write, name, content, message):
    with pytest.raises(InputError) as caught:
        load_scores(write(name, content))
    assert message in str(caught.value)


def test_gsm8k_as_published(shared_data):
    scores = load_scores(shared_data / "gsm8k" / "6b_finetuning.scores.csv")
    assert (len(scores), sum(rows[0].score for rows in scores.values())) == (1319, 286)
