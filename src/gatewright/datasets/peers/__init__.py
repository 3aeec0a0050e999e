"""The result files of promptfoo and Inspect, read as scores."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.datasets.peers import inspect_logs, promptfoo
from gatewright.datasets.peers.results import Reading, Results
from gatewright.files.json_stream import JsonStream
from gatewright.files.records import JSON_LINES
from gatewright.files.text import open_text, shown

__all__ = ["Results", "load_peer_results"]

Reader = Callable[[Reading], Results]
# The keys that tell each kind of file by its first object. A score file may have any one of them.
_READERS: dict[tuple[str, ...], Reader] = {
    ("evalId", "results"): promptfoo.read_json,
    ("promptIdx", "testIdx", "testCase"): promptfoo.read_json_lines,
    ("version", "status", "eval"): inspect_logs.read_json,
}


def load_peer_results(path: Path, choices: Sequence[str], redact: Callable[[str], str]) -> Results | None:
    """None if neither tool wrote the file. `choices` pick one of its prompts, providers or scorers."""
    if (reader := _reader_of(path)) is None:
        return None
    try:
        return reader(Reading(path, choices, redact))
    except (AttributeError, KeyError, TypeError) as error:
        problem = f"this is not laid out as promptfoo's results or Inspect's logs are ({error!r})"
        raise InputError(shown(path), problem, "Give the file as the tool wrote it.") from None


def _reader_of(path: Path) -> Reader | None:
    suffix = path.suffix.lower()
    if suffix == ".eval":
        return inspect_logs.read_archive
    if suffix not in (".json", *JSON_LINES):
        return None
    # The reader of score files says what is wrong with any other file.
    with suppress(InputError), open_text(path) as file:
        stream, seen = JsonStream(file, shown(path)), set()
        for key in stream.keys():  # noqa: SIM118
            seen.add(key)
            if reader := next((reader for keys, reader in _READERS.items() if seen.issuperset(keys)), None):
                return reader
            stream.skip()
    return None
