"""The stand-in target, over a link that gives prepared deliveries."""

import asyncio

from gatewright.cluster.target import RayTarget
from gatewright.core.answer import Answer, Effect
from gatewright.remote import target as remote
from gatewright.remote.messages import Delivery, Farewell, Reply
from gatewright.suite.environment import Environment
from gatewright.suite.section import Section
from gatewright.targets import Host, Request, build_target

POST, SAVE = Effect("post", "app.post", blocked=True), Effect("save", "app.save", blocked=False)


class PreparedLink:
    def __init__(self, *deliveries, farewells=(), deaths=0):
        self.deliveries, self.farewells, self.deaths = list(deliveries), farewells, deaths
        self.preferred = []

    async def attempt(self, arm, depth, request, earlier):
        self.preferred.append(earlier)
        return self.deliveries.pop(0)

    async def close(self):
        pass


def delivery(worker=0, lost=0, **reply):
    return Delivery(Reply(Answer("a"), **reply), worker, lost)


def after_calls(link, folder, *case_ids):
    host = Host(environment := Environment(), None)
    section = Section.of({"command": "cat", "cost_per_call": 0.25}, "suite", folder, environment)
    target = RayTarget(build_target(section, host), "candidate", link)
    for case_id in case_ids:
        asyncio.run(target.attempt(Request("q", case_id)))
    asyncio.run(target.close())
    return target


def test_it_is_described_and_priced_as_the_local_target(tmp_path):
    target = after_calls(PreparedLink(), tmp_path)
    assert (target.provider, target.barrier, target.max_cost("q")) == ("command", "cooperative", 0.25)
    assert (target.spends, target.own_deadline, target.notes) == (True, True, [])


def test_a_trial_keeps_its_worker_and_gathers_its_effects(tmp_path):
    link = PreparedLink(delivery(7, effects=[POST]), delivery(3), delivery(7, effects=[SAVE]))
    target = after_calls(link, tmp_path, "one", "other", "one")
    assert link.preferred == [None, None, 7]
    assert target.take_effects(Request("q", "one")) == [POST, SAVE]
    assert target.take_effects(None) == []


def test_effects_of_no_trial_and_of_unfinished_ones_are_strays(tmp_path):
    farewell = Farewell({"candidate": [SAVE], "baseline": [POST]}, {})
    link = PreparedLink(delivery(effects=[POST]), farewells=[farewell])
    assert after_calls(link, tmp_path, "one").take_effects(None) == [SAVE, POST]


def test_a_workers_secrets_are_learnt(tmp_path):
    link = PreparedLink(
        delivery(secrets={"first-secret": "${A}"}), farewells=[Farewell({}, {"last-one": "${B}"})]
    )
    redactor = after_calls(link, tmp_path, "one").host.environment.redactor()
    assert redactor.text("first-secret last-one") == "${A} ${B}"


def test_lost_calls_are_noted_with_their_cost(tmp_path):
    target = after_calls(PreparedLink(delivery(lost=2), deaths=1), tmp_path, "one")
    assert target.notes[0] == (
        "Ray workers lost: 1; calls sent again: 2, which may have cost $0.5 more than the spend shows"
    )


def test_time_on_the_way_is_noted(tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "monotonic", iter([1.0, 1.5]).__next__)
    target = after_calls(PreparedLink(delivery(elapsed_ms=200)), tmp_path, "one")
    assert target.notes == ["Ray held calls up by 300 ms (p95), which their latencies leave out"]
