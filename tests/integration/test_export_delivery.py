"""Every span and score arrives once, or the run says that it did not."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from gatewright.experiment.workspace import Workspace
from gatewright.store import outbox as outbox_module
from gatewright.store.outbox import Outbox
from gatewright.tracing import courier, trial_ids
from gatewright.tracing.ids import stable_id
from tests.support.exports import assert_each_arrived_once, set_flush_seconds, sync
from tests.support.langfuse import PUBLIC_KEY, SECRET_KEY


@pytest.fixture
def queued(exporting, langfuse, monkeypatch):
    """A run that has sent nothing, since Langfuse was down throughout."""

    def run(cases=3, **settings):
        set_flush_seconds(monkeypatch, 0.05)
        # A request that the flush cuts off is in doubt, but this fake shows at once what it took.
        monkeypatch.setattr(courier, "SETTLE_SECONDS", 0)
        langfuse.fail(503, retry_after=3600, times=None)
        ran = exporting(cases, **settings).run()
        langfuse.heal()
        return ran

    return run


def test_idempotency_keys_are_stable():
    assert trial_ids("run", "é", "candidate", 0) == ("a0fee61d80fcab6ad6ca6616c8666ed6", "475497e1b1b2d316")
    assert len({stable_id(8, *parts) for parts in [("ab", "c"), ("a", "bc"), ("a", 1), ("a", "1")]}) == 4


def test_a_retry_does_not_duplicate_scores(exporting, langfuse):
    langfuse.lose_reply(path="/scores", times=2)
    assert exporting(required=True).run().code == 0
    sent = [score for seen in langfuse.requests("POST", "/scores") for score in seen.json]
    assert all(sent.count(score) > 1 for score in langfuse.requests("POST", "/scores")[0].json)
    assert_each_arrived_once(langfuse, 3)


@pytest.mark.parametrize("status", [0, 504])
def test_spans_whose_reply_was_lost_are_looked_for_and_not_sent_again(exporting, langfuse, status):
    def show_at_the_third_look(seen):
        langfuse.delay = 0 if len(langfuse.requests("GET", "/experiment-items")) > 2 else 3600

    langfuse.before_request = show_at_the_third_look
    langfuse.lose_reply(status, path="/traces", times=None)
    assert exporting(150, required=True).run().code == 0
    assert_each_arrived_once(langfuse, 150)


def test_spans_that_never_show_are_sent_again(exporting, langfuse, monkeypatch):
    monkeypatch.setattr(courier, "SETTLE_SECONDS", 0)
    langfuse.down(times=2, path="/traces")
    langfuse.fail(429, retry_after=0.01, path="/scores")
    assert exporting(required=True).run().code == 0
    assert_each_arrived_once(langfuse, 3)


def test_after_an_outage_of_a_whole_large_run_sync_sends_everything_once(
    project, exporting, langfuse, monkeypatch
):
    set_flush_seconds(monkeypatch, 0.05)
    langfuse.down()
    ran = exporting(2000).run()
    assert (ran.code, ran.result["exports"][0]["pending"], langfuse.spans) == (0, 10_001, [])
    assert any("10,001 pending" in note for note in ran.result["notes"])
    langfuse.heal()
    monkeypatch.setattr(courier, "SETTLE_SECONDS", 0)
    delivery = sync(project, 300)
    assert (delivery.sent, delivery.backlog, sync(project).sent) == (10_001, [], 0)
    assert_each_arrived_once(langfuse, 2000)


def test_records_that_the_receiver_keeps_failing_on_hold_up_no_others(project, queued, langfuse, monkeypatch):
    queued()
    monkeypatch.setattr(outbox_module, "_BATCH_ROWS", 1)
    langfuse.fail(500, path="/scores", times=None)
    langfuse.before_request = lambda seen: len(langfuse.spans) == 6 and langfuse.heal()
    assert sync(project).backlog == []
    assert_each_arrived_once(langfuse, 3)


def test_sync_takes_over_from_a_sender_that_died(project, queued, langfuse, monkeypatch):
    queued()
    monkeypatch.setattr(outbox_module, "CLAIM_SECONDS", 0.5)
    with Workspace(project.folder) as workspace:
        outbox = Outbox(workspace.database)
        (waiting,) = outbox.backlog()
        assert list(iter(lambda: outbox.claim(waiting.destination, waiting.run, outbox.newest()), None))
    monkeypatch.setattr(outbox_module, "CLAIM_SECONDS", 40)
    assert sync(project).backlog == []
    assert_each_arrived_once(langfuse, 3)


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_senders_side_by_side_send_nothing_twice(project, queued, langfuse, monkeypatch, request, store):
    if store == "postgres":
        monkeypatch.setenv("GATEWRIGHT_DB", request.getfixturevalue("postgres_url"))
    queued(60)
    monkeypatch.setattr(outbox_module, "_BATCH_ROWS", 5)
    with ThreadPoolExecutor() as pool:
        assert [each.backlog for each in pool.map(sync, [project] * 3)] == [[]] * 3
    assert_each_arrived_once(langfuse, 60)


def test_a_required_export_takes_away_a_pass_until_it_has_arrived(project, queued, langfuse):
    ran = queued(required=True, baseline={"python": "app.py:echo", "version": "old"})
    assert (ran.code, ran.result["verdict"], ran.result["status"]) == (3, None, "BLOCKED_EXTERNAL")
    assert ran.reason.startswith("The required export to langfuse is incomplete")
    with pytest.MonkeyPatch.context() as patient:
        set_flush_seconds(patient, 60)
        resumed = project.run(resume="last")
    assert (resumed.code, resumed.result["verdict"], sync(project).backlog) == (0, "HOLD", [])


def test_another_key_does_not_cancel_what_a_resumed_run_owes(project, exporting, langfuse, monkeypatch):
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", "mistyped")
    assert exporting(required=True).run().code == 3
    monkeypatch.setenv("LANGFUSE_PUBLIC_KEY", PUBLIC_KEY)
    resumed = project.run(resume="last")
    assert (resumed.code, resumed.result["exports"][0]["pending"]) == (3, 16)
    assert sync(project, redirect=True).backlog == []
    assert project.run(resume="last").code == 0


def test_a_limit_on_a_requests_size_loses_only_the_trial_that_is_over_it(exporting, serve, monkeypatch):
    taken = []

    def take_small_requests(seen):
        if len(seen.body) > 20_000:
            return web.Response(status=413)
        taken.extend(span["spanId"] for span in seen.json["resourceSpans"][0]["scopeSpans"][0]["spans"])
        return {}

    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", serve(take_small_requests).url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
    texts = ["x" * 20_000 if number == 30 else f"q{number}" for number in range(60)]
    cases = [{"input": text, "expected": text} for text in texts]
    (export,) = exporting(cases, langfuse=False, otlp={}).run().result["exports"]
    assert (export["pending"], export["rejected"], len(taken), len(set(taken))) == (0, 2, 118, 118)


@pytest.mark.parametrize(
    ("listing", "said"),
    [(None, "HTTP 404 (check the address)"), ({"data": [], "meta": {"cursor": "a"}}, "round in a circle")],
)
def test_spans_in_doubt_stay_if_they_cannot_be_read_back_and_the_error_says_why(
    project, exporting, serve, monkeypatch, listing, said
):
    def script(seen):
        if seen.raw.method == "GET":
            return listing or web.Response(status=404)
        return web.Response(status=502) if seen.raw.path.endswith("/traces") else {}

    def stop_waiting(outbox, destination, run):
        return True

    monkeypatch.setenv("LANGFUSE_BASE_URL", (server := serve(script)).url)
    monkeypatch.setattr(courier, "SETTLE_SECONDS", 0)
    monkeypatch.setattr(courier, "LOOK_AGAIN_SECONDS", 3600)
    monkeypatch.setattr(Outbox, "is_empty", stop_waiting)
    (export,) = exporting(1).run().result["exports"]
    assert export["pending"] == 2
    assert "could not be read back" in export["error"] and said in export["error"]
    assert sum(seen.raw.path.endswith("/traces") for seen in server.seen) == 1


def test_a_rejection_stands_without_its_export(queued):
    ran = queued([{"input": "a", "expected": "b"}], required=True)
    assert (ran.code, "required export" in ran.result["reasons"][-1]) == (1, True)


@pytest.mark.parametrize("path", ["/traces", "/scores"])
def test_a_partial_rejection_is_noticed_and_never_retried(project, exporting, langfuse, path):
    langfuse.reject(path=path)
    ran = exporting(required=True).run()
    (export,) = ran.result["exports"]
    assert (ran.code, export["sent"], export["rejected"], export["error"]) == (3, 15, 1, "injected")
    assert [each.rejected for each in sync(project).backlog] == [1]
    assert len(langfuse.spans) + len(langfuse.scores) == 15


def test_wrong_keys_lose_nothing(project, exporting, langfuse, monkeypatch):
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", "mistyped")
    ran = exporting(required=True).run()
    assert (ran.code, ran.result["exports"][0]["error"][:8]) == (3, "HTTP 401")
    monkeypatch.setenv("LANGFUSE_SECRET_KEY", SECRET_KEY)
    assert sync(project).backlog == []
    assert_each_arrived_once(langfuse, 3)


def test_a_login_page_is_no_receipt_and_another_address_needs_asking(
    project, exporting, serve, langfuse, monkeypatch
):
    monkeypatch.setenv("LANGFUSE_BASE_URL", serve(lambda seen: web.Response(text="<p>Sign in")).url)
    assert exporting(required=True).run().code == 3
    monkeypatch.setenv("LANGFUSE_BASE_URL", langfuse.url)
    assert ("--redirect" in sync(project).obstacles[0], langfuse.requests("POST", "/")) == (True, [])
    assert sync(project, redirect=True).backlog == []
    assert_each_arrived_once(langfuse, 3)


def test_a_refusal_in_binary_is_kept_as_text(exporting, serve, monkeypatch, postgres_url):
    receiver = serve(lambda seen: web.Response(status=400, body=b"\x08\x00too old"))
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    (export,) = exporting(langfuse=False, otlp={}).run(db=postgres_url).result["exports"]
    assert (export["pending"], export["rejected"], export["error"]) == (0, 6, "HTTP 400:   too old")


def test_a_receiver_that_hangs_holds_up_neither_the_trials_nor_the_end(exporting, langfuse, monkeypatch):
    set_flush_seconds(monkeypatch, 0.2)
    langfuse.hang(times=None)
    ran = exporting().run()
    assert (ran.code, ran.result["exports"][0]["pending"]) == (0, 16)
