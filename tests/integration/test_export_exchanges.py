"""A generation shows what its call sent, what came back, and what it cost."""

import json

import pytest

from tests.support.exports import children, roots
from tests.support.server import completion, rejection

INPUT, OUTPUT = "langfuse.observation.input", "langfuse.observation.output"
LOOKUP = [{"id": "1", "type": "function", "function": {"name": "look_up", "arguments": '{"order": 7}'}}]


def generations(fake):
    return [span.attributes for root in roots(fake) for span in children(fake, root)]


def outage():
    return rejection(503, headers={"retry-after-ms": "1"})


@pytest.mark.parametrize("prompt", ["Q: {{ input }}", {"langfuse": "ask"}])
def test_each_attempt_has_the_messages_that_the_model_got(exporting, serve, langfuse, prompt):
    langfuse.add_prompt("ask", "Q: {{question}}", ["production"])
    down, model = serve(lambda seen: outage()), serve(lambda seen: "q0")
    candidate = down.model(system="Be brief.", prompt=prompt, fallback=[model.model()])
    exporting(1, candidate=candidate, retries=1).run()
    asked = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Q: q0"}]
    assert [seen.json["messages"] for seen in down.seen + model.seen] == [asked] * 3
    shown = [(json.loads(each[INPUT]), each.get(OUTPUT)) for each in generations(langfuse)]
    assert shown == [(asked, None), (asked, None), (asked, "q0")]
    assert roots(langfuse)[0].attributes[INPUT] == "q0"


@pytest.mark.parametrize(("ending", "last"), [(lambda: "bye", "bye"), (lambda: rejection(400), None)])
def test_each_turn_of_a_conversation_has_its_own_history_and_reply(exporting, serve, langfuse, ending, last):
    replies = ["hello", outage(), completion(None, finish_reason="tool_calls", tool_calls=LOOKUP), ending()]
    model = serve(lambda seen: replies[seen.number])
    turns = [{"role": "system", "content": "Be brief."}, "one", "two", "three"]
    exporting([{"input": {"turns": turns}, "expected": "bye"}], candidate=model.model()).run()
    calls = generations(langfuse)
    assert [json.loads(each[INPUT]) for each in calls] == [seen.json["messages"] for seen in model.seen]
    looked_up = '[{"name": "look_up", "arguments": {"order": 7}}]'
    assert [each.get(OUTPUT) for each in calls] == ["hello", None, looked_up, last]


def test_a_prompt_leaks_no_secret_of_its_own_nor_one_that_it_rewords(exporting, serve, langfuse, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "canary-7f3a9c1e5b")
    candidate = serve(lambda seen: "ok").model(system="Use ${SHOP_API_KEY}", prompt="{{ input | upper }}")
    exporting([{"input": "is it canary-7f3a9c1e5b", "expected": "ok"}], candidate=candidate).run()
    (call,) = generations(langfuse)
    texts = [message["content"] for message in json.loads(call[INPUT])]
    assert texts == ["Use ${SHOP_API_KEY}", "IS IT ${SHOP_API_KEY}"]


@pytest.mark.parametrize(
    ("input", "prompt"), [({"hide": "a"}, "{{ input.hide }}"), ({"turns": ["a", "b"]}, "{{ input }}")]
)
def test_the_input_stands_in_where_redaction_breaks_it(exporting, serve, langfuse, input, prompt):
    candidate = serve(lambda seen: "ok").model(prompt=prompt)
    cases = [{"input": input, "expected": "ok"}]
    assert exporting(cases, required=True, candidate=candidate, redact=["hide|turns"]).run().code == 0
    assert generations(langfuse)[-1][INPUT] == roots(langfuse)[0].attributes[INPUT]


def test_many_long_turns_fit_in_a_request(exporting, serve, langfuse):
    cases = [{"input": {"turns": ["x" * 5_000] * 30}, "expected": "ok"}]
    assert exporting(cases, required=True, candidate=serve(lambda seen: "ok").model()).run().code == 0
    assert [len(each[INPUT]) for each in generations(langfuse)] == [100_000 // 30] * 30


def test_a_cached_answer_costs_nothing_again(exporting, serve, langfuse):
    project = exporting(1, candidate=serve().model(price={"input": 1, "output": 2}))
    paid = project.run(cache=True).trial["cost_usd"]
    project.run(cache=True)
    calls = generations(langfuse)
    assert [json.loads(each["langfuse.observation.cost_details"])["total"] for each in calls] == [paid, 0]
    assert [each["gatewright.cost_usd"] for each in calls] == [paid, 0]
