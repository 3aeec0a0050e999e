import pytest

from gatewright.suite.ci_event import current_event
from tests.support.github import EVENTS, HEAD, HOME, job_variables, pull_request


def after(event, origin=HOME):
    return {"workflow_run": {"event": event, "head_repository": {"full_name": origin}}}


@pytest.mark.parametrize(
    ("event", "distrust"),
    [
        (EVENTS["push"], None),
        (EVENTS["by hand"], None),
        (EVENTS["internal"], None),
        (EVENTS["fork"], "a fork"),
        (EVENTS["dependabot"], "Dependabot"),
        (("push", "dependabot[bot]", {}), "Dependabot"),
        (("schedule", "dependabot[bot]", {}), None),
        (("pull_request", "ana", pull_request(author="dependabot[bot]")), "Dependabot"),
        (("pull_request_target", "ana", pull_request("eve/shop")), "a fork"),
        (("pull_request", "eve", pull_request(origin=None)), "does not say"),
        (("pull_request", "ana", ["not", "an", "event"]), "does not say"),
        (("workflow_run", "ana", after("push")), None),
        (("workflow_run", "ana", after("pull_request", "eve/shop")), "a fork"),
        (("workflow_run", "ana", after("issue_comment")), "not known"),
        (("issue_comment", "ana", {}), "not known"),
        (("", "ana", {}), "not known"),
    ],
)
def test_github_events(tmp_path, event, distrust):
    found = current_event(job_variables(tmp_path, *event))
    assert found.trusted if distrust is None else distrust in found.distrust


def test_a_pull_request_is_trusted_only_while_its_event_can_be_read(tmp_path):
    variables = job_variables(tmp_path, *EVENTS["internal"])
    event = current_event(variables)
    assert (event.is_pull_request, event.number, event.head_sha) == (True, 7, HEAD)
    (tmp_path / "event.json").write_text("{")
    assert not current_event(variables).trusted


@pytest.mark.parametrize(
    ("source", "origin", "trusted"),
    [
        ("push", None, True),
        ("merge_request_event", "1", True),
        ("merge_request_event", "2", False),
        ("parent_pipeline", "2", False),
        ("merge_request_event", None, False),
        ("external_pull_request_event", None, False),
    ],
)
def test_gitlab_events(source, origin, trusted):
    request = {"IID": "4", "PROJECT_ID": "1", "SOURCE_PROJECT_ID": origin} if origin else {}
    variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}
    assert current_event(variables | {"GITLAB_CI": "true", "CI_PIPELINE_SOURCE": source}).trusted is trusted


def test_there_is_no_event_outside_ci():
    assert current_event({"CI": "true"}) is None
