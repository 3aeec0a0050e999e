"""Which runs may let a release through."""

import json
import shutil
import time

import pytest

from gatewright.core.errors import EvidenceError
from tests.support.project import echo_cases
from tests.support.releases import APP


@pytest.fixture
def guarded(deployment, serve):
    """The suite's candidate answers rightly while `deployment.right` is true."""
    deployment.right = True
    old = serve(lambda seen: seen.prompt if int(seen.prompt[1:]) % 2 else "wrong")
    new = serve(lambda seen: seen.prompt if deployment.right else "wrong")
    cases = [case | {"split": "dev" if at < 25 else "test"} for at, case in enumerate(echo_cases(85))]

    def write(name="support", terms=None, **options):
        arms = {"baseline": old.model(), "candidate": new.model(**options)}
        settings = {"cases": cases, "lanes": {"promotion": {"repeats": 1}}} | (terms or {})
        deployment.project.suite(name=name, **settings, **arms)
        deployment.commit("one")

    write()
    assert deployment.project.cli("dataset", "freeze", out=False).code == 0
    deployment.config["suites"] = [{"suite": "gatewright.yaml"}]
    deployment.write_suite, deployment.cases = write, cases
    write()
    return deployment


def test_only_a_promotion_of_this_candidate_in_this_suite_counts(guarded):
    assert guarded.project.run().result["verdict"]
    assert guarded.refusal().exit_code == 3
    promoted = guarded.project.run(lane="promotion")
    for change in ({"system": "Be brief."}, {"name": "other"}):
        guarded.write_suite(**change)
        assert guarded.refusal().exit_code == 3
    guarded.write_suite()
    guarded.release()
    assert promoted.result["run_id"] in guarded.journal["releases"][0]["notes"]


def test_a_verdict_on_other_terms_counts_only_for_the_live_candidate(guarded):
    guarded.project.run(lane="promotion")
    stricter = {"checks": ["equals", {"max_length": 9}]}
    for terms, said in ((stricter, "other checks"), ({"gates": {"completion": 1}}, "other gates")):
        guarded.write_suite(terms=terms)
        refusal = guarded.refusal()
        assert (refusal.exit_code, said in refusal.problem) == (3, True)
    guarded.write_suite()
    guarded.release()
    guarded.write_suite(terms=stricter)
    assert guarded.release(dry_run=True, everything=True).services


def test_judges_and_code_checks_are_the_same_without_being_run(guarded, serve):
    judge = serve(lambda _: '{"reason": "Fine.", "label": "pass"}').model()
    guarded.project.write("own.py", "def check(output, case):\n    return True\n")
    checks = ["equals", {"judge": "Is kind.", **judge}, {"python": "own.py:check"}]
    guarded.settings["require"] = [{"suite": "gatewright.yaml", "verdict": "HOLD"}]
    guarded.write_suite(terms={"checks": checks})
    guarded.project.run(lane="promotion")
    assert guarded.release(dry_run=True).services
    guarded.repository.commit({"own.py": "def check(output, case):\n    return False\n"})
    assert "other checks" in guarded.refusal(dry_run=True).problem


def test_a_verdict_on_other_cases_does_not_count(guarded):
    guarded.project.run(lane="promotion")
    (guarded.project.folder / "gatewright.lock").unlink()
    guarded.write_suite(terms={"cases": guarded.cases[:-1]})
    assert "another dataset" in guarded.refusal().problem


def test_a_prompt_that_no_digest_covers_must_be_the_one_that_was_evaluated(guarded):
    guarded.config["suites"][0]["paths"] = ["prompts/"]
    guarded.project.write("prompts/system.md", "Be kind.")
    guarded.write_suite()
    guarded.project.run(lane="promotion")
    guarded.repository.commit({"prompts/README.md": "For people."})
    guarded.release()
    guarded.repository.commit({"prompts/system.md": "Be rude."})
    assert "prompts/system.md" in guarded.refusal(everything=True).problem


@pytest.mark.parametrize("blocks", [True, False])
def test_a_later_reject_in_any_lane_is_not_outvoted(guarded, blocks):
    guarded.write_suite(terms={"fail_on_regression": blocks})
    promoted = guarded.project.run(lane="promotion")
    guarded.right = False
    night = guarded.project.run(lane="nightly")
    assert (night.result["verdict"], night.code) == ("REJECT", int(blocks))
    assert guarded.refusal(evidence=[promoted.out]).exit_code == 1


def test_a_verdict_from_a_folder(guarded):
    out = guarded.project.run(lane="promotion").out
    shutil.rmtree(guarded.project.folder / ".gatewright")
    assert guarded.refusal(dry_run=True).exit_code == 3
    assert guarded.release(dry_run=True, evidence=[out]).services
    held = json.loads((out / "result.json").read_text()) | {"verdict": "HOLD", "exit_code": 4}
    (out / "result.json").write_text(json.dumps(held))
    assert guarded.refusal(dry_run=True, evidence=[out]).exit_code == 4
    (out / "result.json").write_text("{")
    with pytest.raises(EvidenceError, match="cannot be read"):
        guarded.release(evidence=[out])


def require_pass(deployment, url):
    cases = [{"input": "Hi", "expected": "e"}]
    deployment.project.suite(cases, candidate={"http": url}, checks=["contains"])
    deployment.settings["require"] = [{"suite": "gatewright.yaml", "lane": None, "verdict": "PASS"}]


ANSWERS_POSTS = APP.replace(
    "\n\nclass Server",
    "\n    def do_POST(self):\n"
    "        self.rfile.read(int(self.headers['Content-Length']))\n"
    "        self.do_GET()\n\n\nclass Server",
)


def test_a_verdict_on_a_url_is_for_one_commit_and_the_colour_that_served_it(deployment):
    deployment.commit("one", ANSWERS_POSTS)
    deployment.release()
    require_pass(deployment, "http://localhost:${GREEN_PORT}/")
    deployment.commit("three", ANSWERS_POSTS)
    assert deployment.project.run().code == 0
    assert "has not served this commit" in deployment.refusal().problem

    require_pass(deployment, "http://127.0.0.1:${BLUE_PORT}/")
    deployment.commit("three", ANSWERS_POSTS)
    deployment.release(preview=True)
    assert deployment.project.run().code == 0
    assert deployment.release(dry_run=True).services

    deployment.commit("five", ANSWERS_POSTS)
    assert deployment.project.run().code == 0  # against the preview of "three"
    time.sleep(1)  # Runs are dated to the second.
    deployment.release(preview=True)
    assert "has no verdict" in deployment.refusal().problem
    assert deployment.project.run().code == 0
    deployment.release()
    assert deployment.served == "five"


def test_a_verdict_on_a_url_elsewhere_is_for_one_commit(released):
    released.commit("three", ANSWERS_POSTS)
    released.release()
    released.app["url"] = "http://127.0.0.1:${API_BLUE_PORT}/health"
    require_pass(released, "http://127.0.0.1:${NGINX_PORT}/")
    released.commit("five")
    assert released.project.run().code == 0
    assert released.release(dry_run=True).services
    released.commit("seven")
    assert "at commit" in released.refusal(dry_run=True).problem
