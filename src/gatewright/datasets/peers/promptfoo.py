"""What `promptfoo eval -o` writes. A column is one prompt on one provider, as in promptfoo's own table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gatewright.core.errors import InputError
from gatewright.core.text import as_text
from gatewright.datasets.peers.results import Reading, Results, amount
from gatewright.datasets.scores import ScoreRow
from gatewright.files.json_files import json_lines_records
from gatewright.files.json_stream import JsonStream
from gatewright.files.text import open_text

Json = dict[str, Any]

_PASS_OR_FAIL = "pass"
_ERROR = 2  # of promptfoo's ResultFailureReason
# promptfoo scores an assertion that crashed as 0, and only its reason tells.
_CRASHES = ("Custom function threw error", "Python code execution failed", "Ruby code execution failed")
_RUNTIME_VARS = ("__", "_conversation", "sessionId")


@dataclass
class _Column:
    provider: str
    label: str
    prompt: str
    # The case and result of each test, by the test's number. Every repeat has a number of its own.
    tests: dict[int, tuple[str, ScoreRow]] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.label or self.provider} with {self.prompt!r}"


def read_json(reading: Reading) -> Results:
    with open_text(reading.path) as file:
        return _results(_listed(JsonStream(file, reading.name)), reading)


def read_json_lines(reading: Reading) -> Results:
    return _results((row for _, row in json_lines_records(reading.path, nan_is_null=True)), reading)


def _listed(stream: JsonStream, depth: int = 2) -> Iterator[Json]:
    """The items of `results.results`."""
    if not depth:
        yield from (stream.value() for _ in stream.items())
        return
    for key in stream.keys():  # noqa: SIM118
        if key == "results":
            yield from _listed(stream, depth - 1)
        else:
            stream.skip()


def _results(rows: Iterable[Json], reading: Reading) -> Results:
    columns = _columns(rows, reading)
    cases: defaultdict[str, list[ScoreRow]] = defaultdict(list)
    by_pass = _PASS_OR_FAIL in reading.choices
    for _, (case_id, row) in sorted(_chosen(columns, reading).tests.items()):
        if row.score is not None and by_pass:
            row.score = float(bool(row.passed))
        if row.score is not None and not 0 <= row.score <= 1:
            problem = f"the score of {case_id} is {row.score:g}, which is not between 0 and 1"
            raise InputError(reading.name, problem, "Rescale it, or add #pass to both files' names.")
        cases[case_id].append(row)
    return Results(dict(cases), "promptfoo's pass or fail" if by_pass else "promptfoo's score")


def _columns(rows: Iterable[Json], reading: Reading) -> dict[int, _Column]:
    columns: dict[int, _Column] = {}
    for row in rows:
        provider, number, test = row["provider"], row["promptIdx"] + 1, row["testIdx"]
        if number not in columns:
            columns[number] = _Column(provider["id"], provider.get("label") or "", row["prompt"]["label"])
        if test in columns[number].tests:
            problem = f"test {test + 1} is here twice, so the file holds several evals"
            raise InputError(reading.name, problem, "Write each eval to a new file.")
        columns[number].tests[test] = _case_id(row["testCase"], reading), _score(row, reading)
    tests = {test for column in columns.values() for test in column.tests}
    if not tests or len(tests) <= max(tests):
        sign = (
            f"only {len(tests):,} of the first {max(tests) + 1:,} tests are here" if tests else "it is empty"
        )
        raise reading.unfinished(sign, "Run the eval to its end.")
    return dict(sorted(columns.items()))


def _chosen(columns: dict[int, _Column], reading: Reading) -> _Column:
    wanted = set(reading.choices) - {_PASS_OR_FAIL}
    fitting = [
        column
        for number, column in columns.items()
        if wanted <= {str(number), column.provider, column.label, column.prompt}
    ]
    if len(fitting) != 1:
        options = (f"#{number} is {column}" for number, column in columns.items())
        raise reading.undecided("pair of prompt and provider", options, str(min(columns)))
    return fitting[0]


def _case_id(test: Json, reading: Reading) -> str:
    """A test whose assertions changed is another test, as its scores mean something else."""
    given = sorted((test.get("vars") or {}).items())
    asked = {name: value for name, value in given if not name.startswith(_RUNTIME_VARS)}
    asked = asked or {"description": test.get("description") or ""}
    content = [asked, _demands(test), test.get("threshold")]
    return reading.case_id(", ".join(map(as_text, asked.values())), content)


def _demands(test: Json) -> list[str]:
    keys = ("type", "value", "threshold", "weight")
    return sorted(as_text([*map(each.get, keys), _demands(each)]) for each in test.get("assert") or ())


def _score(row: Json, reading: Reading) -> ScoreRow:
    response, grading = row.get("response") or {}, row.get("gradingResult")
    if row.get("failureReason") == _ERROR or response.get("error") or not grading:
        scored = reading.missing(f"promptfoo: {row.get('error') or 'the test was not graded'}")
    elif crash := next(_crashes(grading), None):
        scored = reading.missing(f"promptfoo could not grade: {crash}")
    elif not row["testCase"].get("assert"):
        scored = reading.missing("promptfoo: the test has no assertions")
    else:
        scored = ScoreRow(row["score"], passed=bool(row["success"]))
    # The row's own `cost` is 0 where the price is unknown.
    if not response.get("cached") and not response.get("error"):
        scored.cost_usd, scored.latency_ms = amount(response.get("cost")), amount(row.get("latencyMs"))
    return scored


def _crashes(grading: Json) -> Iterator[str]:
    reason = grading.get("reason") or ""
    if (grading.get("metadata") or {}).get("graderError") or reason.startswith(_CRASHES):
        yield reason.partition("\n")[0] or "the grader failed"
    for part in grading.get("componentResults") or ():
        yield from _crashes(part)
