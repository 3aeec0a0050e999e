"""docs/limits.md states the figures that the code enforces."""

import re
from pathlib import Path
from pkgutil import resolve_name

MB = 2**20
PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
# For each row, how it starts and the constant behind each of its figures.
ROWS = {
    "a JSON Lines": "files.limits:MAX_STREAMED_BYTES",
    "a JSON list": "files.limits:MAX_WHOLE_BYTES",
    "a YAML file": "files.limits:MAX_YAML_BYTES",
    "what a YAML": "files.limits:MAX_ALIASED_BYTES",
    "a workbook": "files.limits:MAX_WHOLE_BYTES files.workbook:_SMALL_ENOUGH files.limits:MAX_SWELLING",
    "a sheet": "files.limits:MAX_SHEET_ROWS files.limits:MAX_SHEET_CELLS files.limits:MAX_WHOLE_BYTES",
    "a streamed line": "files.limits:MAX_ROW_BYTES",
    "nesting of JSON": "files.limits:MAX_DEPTH",
    "rows above": "files.table:MAX_TITLE_ROWS",
    "checks for": "checks.checklist:MAX_CHECKS",
    "`repeats`": "suite.lanes:MAX_REPEATS",
    "`repeat` in": "datasets.trial_rows:MAX_REPEAT",
    "`concurrency`": "suite.settings:MAX_CONCURRENCY",
    "`candidates`": "suite.settings:MAX_CANDIDATES",
    "messages in": "runner.conversation:MAX_TURNS",
    "a load phase": "suite.load:MAX_IN_FLIGHT load.schedule:MAX_REQUESTS",
    "rendering": "suite.templating.sandbox:TEMPLATE_SECONDS",
    "all that one": "suite.templating.sandbox:MAX_MADE_BYTES",
    "a template's products": "suite.templating.sandbox:MAX_NUMBER_BITS",
    "a template's `range`": "jinja2.sandbox:MAX_RANGE",
    "a regex": "suite.patterns:MAX_REGEX_PARTS",
    "a JMESPath": "files.limits:MAX_DEPTH suite.patterns:MAX_PATH_COPIES",
    "files that are sent": "cluster.files:MAX_BYTES cluster.files:MAX_FILES",
    "an answer": "targets.answers:MAX_ANSWER_BYTES core.size:VALUE_BYTES",
    "a reply": "targets.answers:MAX_ANSWER_BYTES",
    "a whole stream": "targets.sse:MAX_STREAM_BYTES",
    "nesting of an answer": "core.tool_calls:MAX_NESTING",
    "`regex`": "suite.patterns:REGEX_SECONDS",
    "`json_schema`": "checks.schema_validator:SCHEMA_SECONDS",
    "overruns": "suite.allowance:MAX_OVERRUNS",
    "the time of": "suite.allowance:SHORT_SECONDS",
    "`similar`": "checks.text:MAX_SIMILAR_CHARS checks.text:MAX_SIMILAR_CHARS",
    "a request's body": "web.bodies:MAX_BODY_BYTES",
    "production records": "web.api.monitoring:MAX_BATCH",
    "an uploaded zip": "web.api.imports:MAX_UPLOAD_BYTES",
    "a zip's": "experiment.stored.importing:MAX_UNPACKED_BYTES",
    "a JUnit": "files.limits:MAX_WHOLE_BYTES",
    "an artifact": "files.limits:MAX_WHOLE_BYTES",
    "a command's log": "ci.steps:MAX_LOG_BYTES",
    "a page": "ci.docs.page:MAX_PAGE_BYTES ci.docs.page:PAGE_SECONDS ci.docs.page:PAGE_SECONDS_PER_MB",
    "a Mermaid": "ci.docs.mermaid:_MAX_CHARS",
}


def constant(name):
    return resolve_name(name if name.startswith("jinja2") else f"gatewright.{name}")


def test_every_figure_on_the_page_is_a_constant_in_the_code():
    rows = re.findall(r"^\| (?!what \|)(.+?) \| (.+?) \|", PAGE.read_text(), re.MULTILINE)
    for (what, limit), (start, names) in zip(rows, ROWS.items(), strict=True):
        figures = re.findall(r"(\d[\d,.]*)( MB)?", limit)
        stated = [float(number.replace(",", "")) * (MB if unit else 1) for number, unit in figures]
        assert what.startswith(start)
        assert stated == [constant(name) for name in names.split()], what
