"""Inspect's logs: a zip with a file for each sample (`.eval`), or one JSON document."""

import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from io import TextIOWrapper
from math import isnan
from typing import Any, NamedTuple

from gatewright.core.answer import known_sum
from gatewright.core.errors import InputError
from gatewright.core.text import as_text, well_formed
from gatewright.datasets.peers.results import Reading, Results, amount
from gatewright.datasets.scores import WORDS, ScoreRow
from gatewright.files.json_stream import JsonStream
from gatewright.files.limits import MAX_STREAMED_BYTES, MB
from gatewright.files.text import open_text
from gatewright.files.values import quoted

Json = dict[str, Any]

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_HEADER = "header.json"
_MAX_UNPACKED_BYTES = 4 * MAX_STREAMED_BYTES


class _Sample(NamedTuple):
    case_id: str
    epoch: int
    values: Json
    row: ScoreRow


def read_json(reading: Reading) -> Results:
    header: Json = {}
    samples: list[_Sample] = []
    with open_text(reading.path) as file:
        stream = JsonStream(file, reading.name)
        for key in stream.keys():  # noqa: SIM118
            if key == "samples" and stream.peek() == "[":
                samples = [_sample(stream.value(), reading) for _ in stream.items()]
            elif key in ("status", "results"):
                header[key] = stream.value()
            else:
                stream.skip()
    _require_success(header, reading)
    return _results(header, samples, reading)


def read_archive(reading: Reading) -> Results:
    """The samples' summaries would be quicker, but their inputs are cut short."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    def load(name: str) -> Any:
        with TextIOWrapper(archive.open(name), encoding="utf-8") as file:
            return JsonStream(file, f"{reading.name} ({name})").value()

    try:
        with zipfile.ZipFile(reading.path) as archive:
            # A sample that was run again is in the zip twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            methods = {member.compress_type for member in members.values()}
            if methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD}:
                raise InputError(reading.name, "the log is compressed in a way that Inspect does not use")
            if sum(member.file_size for member in members.values()) > _MAX_UNPACKED_BYTES:
                problem = f"unpacked, this is larger than the limit of {_MAX_UNPACKED_BYTES // MB:,} MB"
                raise InputError(reading.name, problem)
            header = load(_HEADER) if _HEADER in members else {"status": "started"}
            _require_success(header, reading)
            names = (name for name in members if name.startswith("samples/") and name.endswith(".json"))
            return _results(header, [_sample(load(name), reading) for name in names], reading)
    except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error, ZstdError) as error:
        problem = f"this cannot be read as an Inspect log: {getattr(error, 'strerror', None) or error}"
        raise InputError(reading.name, problem, "Check the path, and that the file is whole.") from None


def _require_success(header: Json, reading: Reading) -> None:
    if (status := header.get("status")) != "success":
        raise reading.unfinished(f"its status is {quoted(status)}", "Finish it with `inspect eval-retry`.")


def _results(header: Json, samples: list[_Sample], reading: Reading) -> Results:
    planned = (header.get("results") or {}).get("total_samples") or 1
    if len(samples) < planned:
        sign = f"it holds {len(samples):,} of {planned:,} samples"
        raise reading.unfinished(sign, "Run the whole task, without --no-log-samples.")
    scorer = _chosen(list(dict.fromkeys(name for sample in samples for name in sample.values)), reading)
    cases: defaultdict[str, list[ScoreRow]] = defaultdict(list)
    for case_id, _, values, row in sorted(samples, key=lambda sample: sample.epoch):
        if not row.error:
            row.score = _score(values.get(scorer), f"{scorer} of {case_id}", reading)
        cases[case_id].append(row)
    return Results(dict(cases), f"Inspect's {scorer}")


def _chosen(scorers: list[str], reading: Reading) -> str:
    if not scorers:
        raise reading.unfinished("no sample has a score", "Look at its errors, or run `inspect score`.")
    fitting = [name for name in scorers if set(reading.choices) <= {name}]
    if len(fitting) != 1:
        raise reading.undecided("scorer", scorers, scorers[0])
    return fitting[0]


def _sample(sample: Json, reading: Reading) -> _Sample:
    if error := sample.get("error"):
        row = reading.missing(f"Inspect: {error['message']}")
    elif sample.get("invalidation"):
        row = reading.missing("Inspect: the sample was invalidated")
    else:
        seconds = amount(sample.get("working_time"))
        row = ScoreRow(None, latency_ms=None if seconds is None else 1000 * seconds)
    usages = (sample.get("model_usage") or {}).values()
    row.cost_usd = known_sum([amount(usage.get("total_cost")) for usage in usages])
    return _Sample(_case_id(sample, reading), sample["epoch"], dict(_values(sample)), row)


def _case_id(sample: Json, reading: Reading) -> str:
    """Inspect numbers the samples that have no id by their position, so only a text id is stable."""
    if isinstance(sample["id"], str):
        return well_formed(sample["id"])
    asked = hint = sample["input"]
    if not isinstance(asked, str):
        asked = [[message["role"], message["content"]] for message in asked]
        hint = next((text for _, text in reversed(asked) if isinstance(text, str)), "")
    # Shuffled choices change the target's letter.
    answer = sorted(sample.get("choices") or ()) or sample["target"]
    return reading.case_id(hint, [asked, answer])


def _values(sample: Json) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.get("scores") or {}).items():
        if isinstance(value := score["value"], dict):
            yield from ((f"{scorer}.{key}", each) for key, each in value.items())
        elif not (isinstance(value, float) and isnan(value)):
            yield scorer, value


def _score(value: Any, what: str, reading: Reading) -> float | None:
    """As Inspect reads it, except that what it cannot read is no 0."""
    if value is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        number = float(_GRADES.get(value, WORDS.get(str(value).lower(), value)))
        if isnan(number) or 0 <= number <= 1:
            return None if isnan(number) else number
    problem = f"the score {what} is {reading.redact(as_text(value))[:60]}, which is not between 0 and 1"
    raise InputError(reading.name, problem, "Use a scorer that gives C, P, I or N, or a number from 0 to 1.")
