import pytest

from gatewright.core.answer import ToolCall
from gatewright.core.errors import InputError
from gatewright.datasets import load_recording


@pytest.mark.parametrize("first", [0, 1])
def test_repeats_count_from_zero_or_one(write, first):
    rows = f"case_id,repeat,output\na,{first + 2},z\na,{first},x\nb,{first},\n"
    with load_recording(write("r.csv", rows)) as recording:
        assert recording.repeats == 3
        assert [recording.answer("a", n).output for n in (0, 2)] == ["x", "z"]
        assert recording.answer("a", 1) is None
        assert recording.answer("b", 0).output == ""


def test_a_file_without_repeats_answers_only_the_first(write):
    recording = load_recording(write("r.jsonl", '{"id":7,"output":null}'))
    assert recording.repeats == 1
    assert recording.answer("7", 0).output is None
    assert recording.answer("7", 1) is recording.answer("8", 0) is None


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", "id;output;tools;context;Cost (USD);latency_ms\na;1.10;find, pay;[1] Policy;0,5;12"),
        (
            "r.tsv",
            "id\toutput\ttools\tcontext\tcost_usd\tlatency_ms\n"
            'a\t1.10\t["find","pay"]\t["[1] Policy"]\t.5\t12',
        ),
        (
            "r.yaml",
            "- {id: a, output: 1.10, tools: [find, {name: pay}], context: ['[1] Policy'],\n"
            "   cost_usd: 0.50, latency_ms: 12}",
        ),
    ],
)
def test_what_else_a_recording_knows(write, name, content):
    answer = load_recording(write(name, content)).answer("a", 0)
    assert (answer.output, answer.cost_usd, answer.latency_ms) == ("1.10", 0.5, 12)
    assert (answer.tools, answer.context) == ([ToolCall("find"), ToolCall("pay")], ["[1] Policy"])


def test_the_digest_follows_the_answers_alone(write):
    digest = load_recording(write("r.csv", "id,output\na,x\nb,y")).digest
    assert load_recording(write("r.tsv", "id\trepeat\toutput\nb\t1\ty\na\t1\tx")).digest == digest
    assert load_recording(write("r.csv", "id,output\na,y\nb,x")).digest != digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,output\na,x\na,y", "r.csv:3: the id 'a' is also used at r.csv:2"),
        ("id,repeat,output\na,1,x\na,1,y", "r.csv:3: repeat 1 of 'a' is also at r.csv:2"),
        ("id,repeat,output\na,1,x\na,,y", "only some rows have a repeat"),
        ("id,repeat,output\na,-1,x", "not a whole number"),
        ("id,answer\na,x", "no 'output' column"),
        ("id,output,cost_usd\na,x,1\nTotal,,1", "looks like a summary"),
        ("id,output,tools\na,x,[3]", "has no name"),
        ("id,output", "no rows"),
    ],
)
def test_invalid_recordings(write, content, message):
    with pytest.raises(InputError) as caught:
        load_recording(write("r.csv", content))
    assert message in str(caught.value)
