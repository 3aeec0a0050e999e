"""What is sent to workers, and what is kept from them. No Ray is started."""

import os
from contextlib import ExitStack

import pytest

from gatewright.cluster import distribute, files
from gatewright.cluster.files import Files, moved
from gatewright.cluster.parcel import pack
from gatewright.cluster.variables import withheld_secrets
from gatewright.core.errors import EvidenceError, InputError
from gatewright.suite.environment import Environment
from gatewright.suite.settings import Suite
from gatewright.targets import Host, build_target

URL = "http://127.0.0.1:9/chat"


def built(project, candidate):
    suite = Suite.load(project.suite(candidate=candidate).folder / "gatewright.yaml", Environment())
    host = Host(suite.environment, None)
    return {"candidate": build_target(suite.section["candidate"], host)}, suite, host


def test_files_arrive_with_their_modes_and_links(project, tmp_path_factory):
    elsewhere, root = tmp_path_factory.mktemp("elsewhere"), tmp_path_factory.mktemp("worker")
    (elsewhere / "prompt.txt").write_text("Be brief.")
    project.write("bin/app.sh", "cat").chmod(0o755)
    (project.folder / "prompts").symlink_to(elsewhere)
    (project.folder / "circle").symlink_to(project.folder)
    (project.folder / "broken").symlink_to("nowhere")

    Files.of([project.folder]).unpack(root)
    there = moved(project.folder, root)
    assert os.access(there / "bin/app.sh", os.X_OK)
    assert (there / "prompts/prompt.txt").read_text() == "Be brief."
    assert (there / "prompts").resolve().is_relative_to(root)


def test_secrets_stores_and_environments_stay_behind(project):
    for name in (".env", ".env.local", "prod.env", ".git/config", ".gatewright/runs.db", "any/pyvenv.cfg"):
        project.write(name, "x")
    (project.folder / "settings").symlink_to(".env")
    sent = project.write("app.py", "x")
    assert list(Files.of([project.folder]).contents) == [sent]


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES"])
def test_too_much_is_refused(project, monkeypatch, limit):
    monkeypatch.setattr(files, limit, 2)
    project.write("a", "x")
    project.write("b", "x")
    assert len(Files.of([project.folder]).contents) == 2
    project.write("c", "x")
    with pytest.raises(InputError, match="pass the limit"):
        Files.of([project.folder])


def test_a_url_needs_no_files_and_only_its_own_variables(project, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "for-the-shop")
    monkeypatch.setenv("OPENAI_API_KEY", "for-the-judge")
    monkeypatch.delenv("REGION", raising=False)
    parcel = pack(*built(project, {"http": URL, "headers": {"a": "${SHOP_TOKEN}", "b": "${REGION:-eu}"}}))
    assert parcel.variables == {"SHOP_TOKEN": "for-the-shop", "REGION": None}
    assert not parcel.setup.files.contents


def test_code_gets_the_variables_that_it_names_but_not_the_machines(project, monkeypatch):
    for name in ("TONE", "SHOP_KEY", "MODEL_NAME", "DEPLOY_KEY", "CUDA_VISIBLE_DEVICES", "RAY_AUTH_TOKEN"):
        monkeypatch.setenv(name, "set here")
    named = "TONE SHOP_KEY model_name CUDA_VISIBLE_DEVICES RAY_AUTH_TOKEN PATH"
    project.write("app.py", f"READS = {named!r}\ndef answer(input): return input")
    variables = pack(*built(project, {"python": "app.py:answer"})).variables
    assert {name for name in variables if variables[name] == "set here"} == {"TONE", "SHOP_KEY", "MODEL_NAME"}
    assert "PATH" not in variables
    assert {"DEPLOY_KEY", "TONE", "RAY_AUTH_TOKEN"} & withheld_secrets().keys() == {"DEPLOY_KEY"}


def test_a_worker_refuses_code_that_changed_while_it_was_packed(project, tmp_path_factory):
    project.write("app.sh", "#!/bin/sh\ncat").chmod(0o755)
    arms, suite, host = built(project, {"command": "./app.sh"})
    assert "app.sh" in arms["candidate"].manifest["contents"]
    project.write("app.sh", "#!/bin/sh\nrev")
    setup, root = pack(arms, suite, host).setup, tmp_path_factory.mktemp("worker")
    setup.files.unpack(root)
    with pytest.raises(EvidenceError, match=r"another version there, in app\.sh"):
        setup.arms["candidate"].build(root, host)


def test_an_app_that_the_suite_starts_is_refused(project):
    with ExitStack() as cleanup, pytest.raises(InputError, match="every worker would start the app"):
        distribute(*built(project, {"http": URL, "start": "true"}), "local", cleanup)


@pytest.mark.parametrize("address", ["head", "head:", "head:65536", "http://head:6379", ":6379"])
def test_what_is_no_address_is_refused(project, address):
    with ExitStack() as cleanup, pytest.raises(InputError, match="is not an address"):
        distribute(*built(project, {"http": URL}), address, cleanup)


def test_saved_answers_stay_with_the_coordinator(project):
    project.jsonl("saved.jsonl", [{"id": "c0", "output": "q0"}])
    arms, suite, host = built(project, {"recorded": "saved.jsonl"})
    with ExitStack() as cleanup:
        assert distribute(arms, suite, host, "local", cleanup) == arms
