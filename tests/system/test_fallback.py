"""A candidate is what it says it is, and a control that falls back shows every attempt."""

import pytest

from tests.support.providers import attempt, message, target, variables  # noqa: F401
from tests.support.server import completion, rejection

ROUTED = "openrouter/acme/main"
ROUTER_FALLBACKS = [
    {"models": ["acme/spare"]},
    {"route": "fallback"},
    {"provider": {"allow_fallbacks": True}},
]


@pytest.fixture
def server(serve):
    """`main` is down, and any other model answers."""

    def script(seen):
        name = seen.json["model"]
        if name.endswith("main"):
            return rejection(503, "down", headers={"retry-after": "0"})
        return completion(seen.prompt, model=f"{name}-2026-01-01")

    return serve(script)


def attempts(trial):
    fields = ("provider", "model", "served_model", "fallback_depth", "error_category")
    return [tuple(each[name] for name in fields) for each in trial["attempts"]]


def test_a_strict_candidate_cannot_fall_back_while_its_control_does(project, server):
    control = server.model("openai/main", fallback=["openai/spare"])
    ran = project.suite(baseline=control, candidate=server.model(ROUTED), retries=1).cli("run")
    trials = {trial["arm"]: trial for trial in ran.trials}
    assert (ran.code, ran.result["verdict"]) == (3, None)
    assert attempts(trials["candidate"]) == [("openrouter", "acme/main", None, 0, "unavailable")] * 2
    assert trials["baseline"]["served_model"] == "spare-2026-01-01"
    routed = [seen.json for seen in server.seen if seen.json["model"] == "acme/main"]
    assert [body["provider"] for body in routed] == [
        {"allow_fallbacks": False, "require_parameters": True}
    ] * 2
    assert not any("models" in body for body in routed)


@pytest.mark.parametrize("model", [ROUTED, "openai/main"])
@pytest.mark.parametrize("params", ROUTER_FALLBACKS)
def test_a_routers_own_fallback_needs_a_declared_one(project, server, model, params):
    ran = project.suite(candidate=server.model(model, params=params)).run()
    assert (ran.code, server.seen, "`fallback:`" in ran.reason) == (2, [], True)
    declared = server.model(model, params=params, fallback=[model.replace("main", "spare")])
    assert project.suite(candidate=declared, retries=0).run().code == 0


def test_a_routers_host_can_be_pinned(server):
    pinned = target(server.model("openrouter/acme/m-2503", params={"provider": {"order": ["acme"]}}))
    attempt(pinned)
    assert server.seen[0].json["provider"] == {
        "order": ["acme"],
        "allow_fallbacks": False,
        "require_parameters": True,
    }
    assert pinned.notes == []
    assert "params.provider.order" in target(server.model("openrouter/acme/m-2503")).notes[0]


def test_a_control_records_every_attempt(project, serve, server, variables):  # noqa: F811
    variables(OWN_KEY="own-key")
    other = serve(lambda seen: message("q0", model="claude-served"))
    control = server.model(
        "openai/main",
        api_key_env="OWN_KEY",
        system="Be brief.",
        params={"max_tokens": 9},
        fallback=["openai/also-main", {"model": "anthropic/claude", "base_url": other.url}, "openai/unused"],
    )
    ran = project.suite(candidate=control, retries=1).run()
    assert (ran.code, ran.trial["served_model"]) == (0, "claude-served")
    assert attempts(ran.trial) == [
        *[("openai", "main", None, 0, "unavailable")] * 2,
        *[("openai", "also-main", None, 1, "unavailable")] * 2,
        ("anthropic", "claude", "claude-served", 2, None),
    ]
    assert server.seen[2].json == server.seen[0].json | {"model": "also-main"}
    assert server.seen[2].headers["Authorization"] == "Bearer own-key"
    assert (other.seen[0].json["system"], other.seen[0].json["max_tokens"]) == ("Be brief.", 9)
    assert "own-key" not in str(other.seen[0].headers)


def test_a_key_is_not_inherited_by_another_server(serve, server, variables):  # noqa: F811
    variables(OWN_KEY="own-key")
    other = serve()
    control = target(server.model("vllm/main", api_key_env="OWN_KEY", fallback=[other.model("vllm/spare")]))
    attempt(control.fallbacks[0])
    assert "Authorization" not in other.seen[0].headers


def test_a_bad_answer_is_not_replaced(project, serve):
    server = serve(lambda seen: completion("q0", finish_reason="length"))
    ran = project.suite(candidate=server.model(fallback=["openai/spare"])).run()
    assert (ran.code, len(server.seen)) == (1, 1)


@pytest.mark.parametrize(
    ("fallback", "said"),
    [("antropic/m", "Did you mean 'anthropic'"), ("openai/house-7b", "has no price"), ("", "is empty")],
)
def test_a_fallback_is_validated_like_the_model(project, server, fallback, said):
    ran = project.suite(candidate=server.model(fallback=[fallback]), budget_usd=1).run()
    assert (ran.code, server.seen) == (2, [])
    assert said in ran.reason


@pytest.mark.parametrize(("name", "prone"), [("gpt-5.4-mini", True), ("gpt-5.4-mini-2026-03-17", False)])
def test_an_alias_is_marked_as_prone_to_drift(project, server, name, prone):
    ran = project.suite(candidate=server.model(f"openai/{name}")).run()
    assert ran.manifest["arms"]["candidate"]["drift_prone"] is prone
    assert ("prone to drift" in (ran.out / "report.md").read_text()) is prone
