"""Records through the API, and the page that shows them."""

from time import time

from gatewright.monitor.rounds import Monitor
from gatewright.monitor.status import Scope, freeze
from tests.support.chromium import chromium
from tests.support.monitors import stream

HOSTILE = "<img src=x onerror=alert(1)>"


def test_the_api_checks_and_counts_each_record_once(project, watching, serve_site):
    project.write("own.py", "async def cites(output, case):\n    return '[source]' in output\n")
    watching([{"python": "own.py:cites"}])
    served = serve_site()
    app, reader = served.client("app"), served.client("reader")
    assert reader.get("/api/monitoring").json()["status"]["outcome"] == "insufficient"
    assert "No production records" in reader.get("/monitoring").text
    assert app.post("/api/records", json={"records": stream(30, good=0)}).json() == {"new": 30, "repeated": 0}
    assert app.post("/api/records", json={"records": stream(50, good=0)}).json() == {
        "new": 20,
        "repeated": 30,
    }
    refused = app.post("/api/records", json={"records": [*stream(1, seed=1), {"output": "Hi"}]})
    assert (refused.status_code, refused.json()["where"]) == (422, "records.1.id")
    assert reader.post("/api/records", json={"records": []}).status_code == 403
    assert app.get("/api/monitoring").status_code == 403
    seen = reader.get("/api/monitoring").json()
    assert (seen["status"]["outcome"], seen["status"]["records"], seen["watched"]) == ("breach", 50, False)
    assert {each["name"]: each["count"] for each in seen["status"]["objectives"]}["accepted"] == 50


def test_the_page_shows_a_breach_and_keeps_text_as_text(watching, serve_site):
    watch, served = watching(), serve_site()
    app = served.client("app")
    app.post("/api/records", json={"records": stream(100, model="a", timestamp=time() - 8000)})
    freeze(watch, time(), Scope())
    app.post("/api/records", json={"records": stream(100, good=0.2, seed=1, model=HOSTILE)})
    with chromium() as browser:
        page = browser.new_page()
        page.goto(served.link("reader", "/monitoring"))
        assert "No alert is raised" in page.inner_text("main")
        Monitor(watch).round()
        page.reload()
        text = page.inner_text("main")
        assert "No alert is raised" not in text
        assert "In breach" in text
        assert f"drift in cites (model {HOSTILE})" in text
        assert (page.locator("main img").count(), page.locator("figure").count()) == (0, 5)


def test_the_server_needs_no_judges_key_but_needs_its_checks(project, serve_site):
    judge = {"judge": "Is helpful.", "model": "openai/gpt-5.4-mini"}
    for check, status in ((judge, 200), ({"contains": "${NOT_SET_ANYWHERE}"}, 503)):
        project.suite(checks=[check], monitor={"webhook": "${NOT_SET_ANYWHERE}"})
        served = serve_site(f"{status}.db")
        assert served.client("app").post("/api/records", json={"records": stream(3)}).status_code == status
