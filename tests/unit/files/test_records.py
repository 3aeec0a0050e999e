import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gatewright.core.errors import InputError
from gatewright.files.layout import Layout
from gatewright.files.records import read_records

LAYOUT = Layout({"id": ["id"], "text": ["full_text"]}, required=["text"], remedy="", keep_others=True)


@pytest.fixture
def read(write):
    def read(name, content):
        return [
            (line, *values, others)
            for line, values, others in read_records(write(name, content), LAYOUT).rows
        ]

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,full_text\n00420,"a, b"\nNA,None'),
        ("a.CSV", '\ufeffID,Full Text\r\n00420,"a, b"\r\n\r\n,\r\n  \r\nNA,None\r\n'),
        ("a.csv", "id;fullText\n00420;a, b\nNA;None\n"),
        ("a.csv", "sep=;\nid;full-text\n00420;a, b\nNA;None\n"),
        ("a.csv", "id|full_text\n00420|a, b\nNA|None\n"),
        ("a.csv", 'id, full_text\n00420, "a, b"\nNA, None\n'),
        ("a.csv", 'Cases; May,,\nBy:,Ana,\n\n id , full_text ,\n00420,"a, b",\nNA,None\n'),
        ("a.csv", 'Full text\nid,full_text\n00420,"a, b"\nid,full_text\nNA,None\n'),
        ("a.csv", ',id,full_text\n0,00420,"a, b"\n1,NA,None\n'),
        ("a.tsv", "id\tfull_text\n00420\ta, b\nNA\tNone\n"),
        ("a.jsonl", '{"id":"00420","full_text":"a, b"}\n{"Full Text":"None","id":"NA"}'),
        ("a.ndjson", '\n{"id":"00420","full_text":"a, b"}\r\n \n\ufeff{"id":"NA","full_text":"None"}\n\n'),
        ("a.jsonl", '[{"id":"00420","full_text":"a, b"},\n{"id":"NA","full_text":"None"}]'),
        ("a.jsonl", '{\n"id":"00420","full_text":"a, b"\n}\n{"id":"NA","full_text":"None"}'),
        ("a.json", '{"id":"00420","full_text":"a, b"}\n{"id":"NA","full_text":"None"}'),
        ("a.yml", "- {id: 00420, full_text: 'a, b'}\n- id: NA\n  full_text: None"),
    ],
)
def test_files_as_people_save_them(read, name, content):
    assert [row[1:] for row in read(name, content)] == [("00420", "a, b", None), ("NA", "None", None)]


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.csv", 'title\nid,full_text\n1,"x\ny"\n\n2,z\n', [3, 6]),
        ("a.jsonl", '{"full_text":"x\u2028y"}\n\n{"full_text":"z"}\n', [1, 3]),
        ("a.json", '[\n {\n  "full_text":"x"\n },\n {"full_text":"z"}\n]', [2, 5]),
        ("a.yaml", "# cases\n- id: 1\n  full_text: x\n- full_text: z", [2, 4]),
    ],
)
def test_rows_know_their_lines(read, name, content, lines):
    assert [row[0] for row in read(name, content)] == lines


def test_a_megabyte_cell_and_other_columns(read):
    cell = "word\n" * 220_000
    assert read("a.csv", f'full_text,Topic,empty\n"{cell}",x,\n') == [(2, None, cell, {"Topic": "x"})]


def test_half_a_surrogate_pair_is_replaced(read):
    assert read("a.jsonl", r'{"full_text":"\ud83d \ud83d\ude00"}')[0][2] == "\ufffd 😀"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "id,full_text\n1,x\n2,a, b\n", "a.csv:3: this row has 3 cells, but the header has 2"),
        ("a.csv", "id,full_text,note\n2,a, b,\n", "a.csv:2: this row has 4 cells"),
        ("a.csv", "id,full_text,,\n2,a, b,\n", "a.csv:2: this row has 4 cells"),
        ("a.csv", "full_text,id\nx,1\nExported in May\n", "a.csv:3: this row has 1 cell"),
        ("a.csv", 'id,full_text\n1,"open\n2,x\n', "a.csv:2: a quote opens in this row and is never closed"),
        ("a.csv", 'id,full_text\n1,"open\n2,"x"\n', "a.csv:2: a quote opens in this row, and text follows"),
        ("a.csv", "id;ful_text\n1;x\n", "found 'id', 'ful_text'"),
        ("a.csv", "kind,note\nfull text,x\ny,z\n", "a.csv:1: there is no 'full_text'"),
        ("a.csv", "full_text,Full text\nx,y\n", "both give"),
        ("a.csv", "full_text,n,n\nx,y,z\n", "2 columns are named 'n'"),
        ("a.jsonl", '{"full_text":"x"}\n{"full_text":"x","full_text":"y"}', "a.jsonl:2: the key 'full_text'"),
        ("a.jsonl", r'{"full_text":{"a":1,"a":"\u003a"}}', "the key 'a' occurs twice"),
        ("a.jsonl", '{"full_text":NaN}', "NaN is not a number"),
        ("a.jsonl", '{"full_text":1e999}', "Infinity is not a number"),
        ("a.jsonl", '{"full_text":"x"}\n{"full_text":"cut', "a.jsonl:2: this is not valid JSON"),
        ("a.jsonl", '// cases\n{"full_text":"x"}', "there is a comment"),
        ("a.jsonl", "{'full_text':'x'}", "single or curly quote"),
        ("a.jsonl", '{"full_text":"x",}', "a comma stands before"),
        ("a.jsonl", '{"id":1}', "a.jsonl:1: there is no 'full_text'"),
        ("a.jsonl", "7", "must be a mapping"),
        ("a.json", '[{"full_text":"x"}', "closing ]"),
        ("a.json", '[{"full_text":"x"}]\n[]', "a.json:2: this is not valid JSON: text follows"),
        ("a.yaml", "full_text: x", "must be a list"),
        ("a.xls", "", "'.xls' is not supported"),
    ],
)
def test_errors_name_the_place_and_the_cause(read, name, content, message):
    with pytest.raises(InputError) as caught:
        read(name, content)
    assert message in str(caught.value)


@pytest.mark.parametrize("depth", [101, 100_000])
def test_deep_nesting_is_refused(read, depth):
    with pytest.raises(InputError, match="100 levels"):
        read("a.jsonl", '{"full_text":' + "[" * depth + "]" * depth + "}")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(",;|\t\n\" 'aé\u2028"), min_size=1), st.sampled_from(",;|\t"))
def test_any_cells_survive_a_table(read, texts, delimiter):
    rows = [(str(number), text) for number, text in enumerate(texts)]
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("id", "full_text"), *rows])
    assert [row[1:3] for row in read("a.csv", saved.getvalue())] == rows
