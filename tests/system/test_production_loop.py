"""A failure in production becomes an alert, a label, a case, and a rejected release."""

import json
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.support.pages import send
from tests.support.web import serving

RIGHT, WRONG = "You have 30 days.", "Whenever you like."
APP = f"""
    def old(question):
        return {RIGHT!r}

    def new(question):
        return {WRONG!r} if "gift" in question else {RIGHT!r}
"""


def record(number):
    kind, answer = ("gift", WRONG) if number % 2 else ("order", RIGHT)
    return {"id": f"r{number}", "input": f"CUST-{number} asks to return {kind} {number}", "output": answer}


def test_from_production_to_the_next_run(project, serve, visit):
    judge = serve(
        lambda seen: json.dumps({"reason": "So.", "label": "fail" if WRONG in seen.prompt else "pass"})
    )
    webhook = serve(lambda seen: "ok")
    project.write("app.py", APP)
    project.suite(
        [{"input": f"May I return parcel {number}?", "expected": "30 days"} for number in range(20)],
        name="shop",
        baseline={"python": "app.py:old"},
        candidate={"python": "app.py:new"},
        checks=[
            "contains",
            {"judge": "Keeps to the policy.", **judge.model(price={"input": 1, "output": 1})},
        ],
        redact=[r"CUST-\d+"],
        monitor={"webhook": webhook.url},
    )

    def command(*arguments):
        return project.cli(*arguments, out=False)

    assert project.cli("run").result["verdict"] == "HOLD"
    with serving(project) as (_, client, _):
        assert (
            client.post("/api/records", json={"records": list(map(record, range(1000)))}).json()["new"]
            == 1000
        )
        assert [command("monitor", "--once").code for _ in range(2)] == [1, 1]
        assert len(webhook.seen) == 1

        url = str(client.base_url)
        page = visit(SimpleNamespace(url=url, link=lambda *_: f"{url}/review/next?{client.params}"))
        rejected = 0
        for _ in range(10):
            if WRONG in page.locator(".under-review").inner_text():
                rejected += 1
                send(page, "i", "r")
                send(page, "l")
                added = send(page, "e", *"30 days", "Control+Enter").get_by_role("status")
                expect(added).to_contain_text("Added 1 case")
                send(page, "s")
            else:
                send(page, "a")

    command("review", "labels", "labels.jsonl")
    assert command("calibrate", "labels.jsonl", "--suite", ".").code == 0
    (found,) = json.loads((project.folder / "gatewright.lock").read_text())["judges"].values()
    assert found["cases"] >= 5
    assert (found["kappa"], found["trust"]) == (1, "ANNOTATE_ONLY")
    assert "CUST-" not in (project.folder / "cases.jsonl").read_text()
    caught = project.cli("run")
    assert (caught.code, caught.result["verdict"], caught.result["comparison"]["losses"]) == (
        1,
        "REJECT",
        rejected,
    )
