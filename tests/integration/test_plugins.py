"""Installs and runs the package that docs/extending.md describes."""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from gatewright.targets.providers import table

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def installed(project):
    """The environment in which the package is found."""
    for code in blocks("python"):
        project.write("site/" + code.split()[1], code)
    lines = []
    for group, points in tomllib.loads(*blocks("toml"))["project"]["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {value}" for name, value in points.items())]
    project.write("site/acme-1.0.dist-info/entry_points.txt", "\n".join(lines))
    project.write("site/acme-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    project.write("gatewright.yaml", *blocks("yaml"))
    return {"PYTHONPATH": str(project.folder / "site")}


@pytest.mark.parametrize(
    ("answer", "code", "score"), [("Yes, to Europe.", 0, 1), ("Yes.", 1, 0), (None, 1, 0), ([1], 3, None)]
)
def test_a_third_partys_target_and_check_run_from_a_suite(project, installed, answer, code, score):
    project.write("answers.json", json.dumps({"Do you ship abroad?": answer}))
    ran = project.cli("run", env=installed)
    assert (ran.code, ran.trial["scores"]) == (code, {"min_words": score})


def test_their_errors_have_a_line(project, installed):
    ran = project.cli("run", env=installed)
    assert (ran.code, ran.reason) == (
        2,
        "gatewright.yaml:4: there is no such file. Paths are relative to the suite.",
    )


def test_they_are_in_the_schema_once_installed(project, installed):
    suite = YAML(typ="safe").load(*blocks("yaml"))
    for env, valid in ((installed, True), ({}, False)):
        schema = json.loads(project.cli("schema", env=env, out=False).printed)
        assert jsonschema.Draft202012Validator(schema).is_valid(suite) is valid


def test_one_that_cannot_be_imported_is_named(project, installed):
    project.write("site/acme_faq.py", "import not_installed")
    ran = project.cli("run", env=installed)
    assert (ran.code, "the target `faq` could not be loaded" in ran.reason) == (2, True)


def test_a_row_in_the_table_is_a_provider(project, serve, monkeypatch):
    names = dict(vars(table))
    exec(blocks("python")[-1], names)
    monkeypatch.setitem(table.PROVIDERS, "acme", names["PROVIDERS"]["acme"])
    server = serve(lambda seen: f"{seen.json['model']} with {seen.headers['Authorization']}")
    monkeypatch.setenv("ACME_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("ACME_API_KEY", "not-a-real-key")
    ran = project.suite(
        candidate={"model": "acme/small"}, checks=[{"regex": "small with Bearer not-a"}]
    ).run()
    assert (ran.code, "not-a-real-key" in ran.trial["output"]) == (0, False)
