"""An import's workbooks and models, and the limits on its templates and schemas."""

from datetime import date

import pytest
from openpyxl import Workbook

from gatewright.checks import schema_validator
from gatewright.core.errors import InputError, LimitError
from gatewright.promptfoo.nunjucks import Unsupported, render
from gatewright.suite.environment import Environment
from tests.integration.test_promptfoo_import import HI, accepted, asserting, imported, written

DOUBLING = "{% set a = say %}" + "{% set a = a + a %}" * 40


@pytest.fixture
def book(project):
    book = Workbook()
    for row in (["say", "__expected"], [0.5, "contains: 0.5"], [], [True]):
        book.active.append(row)
    book.active["A2"].number_format = "0%"
    for name, value in (("More", "hi"), ("Dates", date(2026, 1, 2))):
        book.create_sheet(name).append(["say"])
        book[name].append([value])
    book.save(project.folder / "tests.xlsx")


@pytest.mark.parametrize(("sheet", "said"), [("", ["0.5", "true"]), ("#More", ["hi"]), ("#2", ["hi"])])
def test_a_workbook_gives_the_values_of_its_cells(project, book, sheet, said):
    assert not imported(project, tests=f"file://tests.xlsx{sheet}").losses
    assert [case["input"]["say"] for case in written(project)[1]] == said


def test_a_date_and_an_absent_sheet_are_named(project, book):
    (loss,) = imported(project, tests=[HI, "file://tests.xlsx#Dates"]).losses

    assert "a date" in loss.what
    with pytest.raises(InputError, match="no sheet 'Mor'"):
        imported(project, tests="file://tests.xlsx#Mor")


def test_azure_and_ollama_keep_their_address_and_limit(project):
    ollama = {"id": "ollama:chat:llama3.2:3b", "config": {"num_predict": 50}}

    result = imported(project, providers=["azure:chat:mine", ollama], env={"AZURE_API_HOST": "a.invalid"})

    azure, local = (written(project)[0][arm] for arm in ("baseline", "candidate"))
    assert not result.losses
    assert (azure["base_url"], azure["api_version"]) == ("https://a.invalid", "2024-12-01-preview")
    assert local["params"] == {"max_tokens": 50}


def test_a_dotenv_file_is_mentioned(project):
    project.write(".env", "REGION=eu")

    (note,) = imported(project).notes

    assert "export" in note.what


@pytest.mark.parametrize("source", [DOUBLING, "{{ say * 999999999 }}", "{{ say | replace('', say * 9999) }}"])
def test_a_template_cannot_fill_the_memory(source):
    with pytest.raises(LimitError):
        render(source, {"say": "x" * 1000}, Environment())


def test_a_long_chain_of_alternatives_is_rendered_and_an_endless_one_refused():
    def chain(links):
        return render("{{ " + "absent or " * links + "(none and 1) or ([] and 'x') }}", {}, Environment())

    assert chain(30) == "x"
    with pytest.raises(Unsupported, match="too deeply"):
        chain(5000)


def test_a_var_that_cannot_be_rendered_is_named(project):
    (loss,) = imported(project, tests=[HI, {"vars": {"n": 1, "say": "{{ n / 0 }}"}}]).losses

    assert "`say` cannot be rendered" in loss.what


def test_a_schema_that_never_ends_is_missing_evidence(project, monkeypatch):
    monkeypatch.setattr(schema_validator, "SCHEMA_SECONDS", 0.2)
    tests = asserting({"pattern": "^(a|aa)+$"}, {"type": "string"}, {"type": "number"}, kind="is-json")
    imported(project, prompts=[f'"{"a" * 80}!"'], tests=tests)

    assert accepted(project.run()) == [None, True, False]
