"""Scripted conversations, on each kind of target."""

import json

import pytest

from tests.support.server import completion, rejection

SCRIPT = ["I am Ada.", "Find order 7.", "Who am I?"]
APP = """
    from gatewright import Answer, ToolCall

    def chat(messages):
        said = messages[-1]["content"]
        if "crash" in said:
            raise RuntimeError("lost the thread")
        tools = [ToolCall("find", {"order": 7})] if "order" in said else []
        reply = f"{len(messages)}: {messages[0]['content']}"
        messages[0]["content"] = "scribbled over"
        return Answer(reply, tools=tools, context=["policy", said], cost_usd=0.01)
"""


@pytest.fixture
def talk(project):
    project.write("app.py", APP)

    def run(turns=SCRIPT, checks=({"contains": "Ada"},), candidate=None, **settings):
        cases = [{"id": "talk", "input": {"turns": turns}}]
        candidate = candidate or {"python": "app.py:chat"}
        return project.suite(cases, checks=list(checks), candidate=candidate, **settings).run()

    return run


def roles_and_texts(messages):
    return [(message["role"], message["content"]) for message in messages]


def test_a_function_gets_the_history_and_checks_see_the_last_reply(talk):
    trial = talk(checks=[{"equals": "5: I am Ada."}, {"equals": "1: I am Ada.", "turn": 1}]).trial
    assert trial["scores"] == {"equals": 1, "equals_2": 1}
    assert [turn["user"] for turn in trial["turns"]] == SCRIPT
    assert (len(trial["attempts"]), trial["cost_usd"]) == (3, pytest.approx(0.03))
    assert trial["context"] == ["policy", *SCRIPT]


def test_tools_are_checked_over_all_turns_or_in_one(talk):
    checks = [{"tools": "find"}, {"tools": "find", "turn": 2}, {"tools": "find", "turn": 3}]
    assert list(talk(checks=checks).trial["scores"].values()) == [1, 1, 0]


def test_a_model_gets_its_own_replies_back(talk, serve):
    server = serve(lambda seen: f"reply {seen.number}")
    trial = talk(SCRIPT[:2], candidate=server.model(system="Be brief.")).trial
    assert roles_and_texts(server.seen[1].json["messages"]) == [
        ("system", "Be brief."),
        ("user", "I am Ada."),
        ("assistant", "reply 0"),
        ("user", "Find order 7."),
    ]
    assert (trial["output"], trial["usage"]["input_tokens"]) == ("reply 1", 20)


def test_a_prompt_template_sees_the_messages_so_far(talk, serve):
    server = serve(lambda seen: "ok")
    prompt = "{% for m in input %}{{ m.role }}: {{ m.content }}; {% endfor %}Reply."
    talk(["Hi", "Bye"], candidate=server.model(prompt=prompt))
    assert roles_and_texts(server.seen[1].json["messages"]) == [
        ("user", "user: Hi; assistant: ok; user: Bye; Reply.")
    ]


def test_a_reply_of_tool_calls_alone_is_not_sent_back_empty(talk, serve):
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"order": 7}'}}
    server = serve(lambda seen: "Ada" if seen.number else completion(None, tool_calls=[call]))
    assert talk(SCRIPT[1:], candidate=server.model()).trial["tools"] == ["find"]
    assert json.loads(server.seen[1].json["messages"][1]["content"]) == [
        {"name": "find", "arguments": {"order": 7}}
    ]


def test_an_app_over_http(talk, serve):
    server = serve(lambda seen: {"text": f"{seen.json['message']} after {len(seen.json['history'])}"})
    body = {"message": "{{ input[-1].content }}", "history": "{{ input[:-1] }}"}
    trial = talk(candidate={"http": server.url, "body": body, "read": {"output": "text"}}).trial
    assert [turn["output"] for turn in trial["turns"]] == [
        f"{said} after {2 * at}" for at, said in enumerate(SCRIPT)
    ]


def test_scripted_replies_are_history_and_not_calls(talk, serve):
    server = serve()
    history = [{"role": "system", "content": "Shop."}, "Hi", {"role": "assistant", "content": "Hello"}]
    trial = talk([*history, "I am Ada.", "Ada?"], candidate=server.model()).trial
    assert [len(seen.json["messages"]) for seen in server.seen] == [4, 6]
    assert [message["content"] for message in trial["turns"][0]["user"]] == [
        "Shop.",
        "Hi",
        "Hello",
        "I am Ada.",
    ]


def test_a_failing_turn_ends_the_conversation_and_keeps_what_came_before(talk):
    ran = talk(["I am Ada.", "crash", "Who am I?"], checks=[{"contains": "Ada", "turn": 1}])
    trial = ran.trial
    assert (ran.code, trial["status"], trial["scores"], len(trial["attempts"])) == (
        1,
        "error",
        {"contains": 0},
        2,
    )
    assert trial["error"].startswith("turn 2: ")
    assert [turn["output"] for turn in trial["turns"]] == ["1: I am Ada.", None]


def test_an_outage_retries_only_its_turn_and_then_is_missing(talk, serve):
    server = serve(lambda seen: rejection(503, headers={"Retry-After": "0"}) if seen.number else "Ada")
    ran = talk(candidate=server.model(), retries=1)
    assert [seen.prompt for seen in server.seen] == [SCRIPT[0], SCRIPT[1], SCRIPT[1]]
    assert (ran.code, ran.trial["scores"]) == (3, {"contains": None})


@pytest.mark.parametrize(
    "turns", [[], "Hi", [None], [{"user": "Hi"}], [{"role": "usr", "content": "Hi"}, "Hi"], ["Hi"] * 101]
)
def test_a_bad_script_is_refused(talk, turns):
    ran = talk(turns)
    assert ran.code == 2
    assert "not a script" in ran.reason


def test_a_turn_past_the_end_is_refused(talk):
    assert "there is no turn 4" in talk(checks=[{"contains": "Ada", "turn": 4}]).reason


def test_a_recording_has_the_last_reply_only(talk, project):
    project.jsonl("answers.jsonl", [{"id": "talk", "output": "Ada"}])
    checks = [{"contains": "Ada", "turn": turn} for turn in (1, 3)]
    assert list(talk(checks=checks, candidate={"recorded": "answers.jsonl"}).trial["scores"].values()) == [
        None,
        1,
    ]


@pytest.mark.parametrize(("turn", "shown"), [(1, 1), (2, 2), (None, 3)])
def test_a_judge_sees_the_conversation_up_to_its_turn(talk, serve, turn, shown):
    judge = serve(lambda seen: '{"label": "pass"}')
    check = {"judge": "Remembers.", "turn": turn, **judge.model()}
    assert talk(checks=[check], candidate=serve(lambda seen: "Yes.").model()).code == 0
    assert [said for said in SCRIPT if said in judge.seen[0].prompt] == SCRIPT[:shown]


def test_every_turn_is_redacted_in_the_record_and_not_on_the_way(talk, project, serve):
    server = serve()
    ran = talk(["My card is 4111-1111.", "I am Ada."], candidate=server.model(), redact=[r"\d{4}-\d{4}"])
    assert server.seen[1].json["messages"][1]["content"] == "My card is 4111-1111."
    assert ran.code == 0
    assert not [
        path
        for path in (*ran.out.iterdir(), *project.folder.glob(".gatewright/*.db*"))
        if b"4111-1111" in path.read_bytes()
    ]


def test_conversations_stay_within_the_budget(project, serve):
    model = serve().model(price={"input": 1000, "output": 2000})
    cases = [{"id": str(number), "input": {"turns": SCRIPT}} for number in range(100)]
    ran = project.suite(
        cases, checks=[{"contains": "I"}], candidate=model, concurrency=32, budget_usd=1
    ).run()
    assert (ran.result["status"], ran.result["spent_usd"]) == ("BUDGET_EXHAUSTED", 0.96)
    assert all(len(trial["turns"]) == 3 for trial in ran.trials)
