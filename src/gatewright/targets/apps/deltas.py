"""The pieces of a streamed answer, and their sum."""

from typing import Any

from gatewright.core.text import as_text
from gatewright.targets.answers import MAX_ANSWER_BYTES
from gatewright.targets.transport import ReplyTooLarge


class Deltas:
    """A bare piece is a whole event's data, which may be text or a JSON string."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._unquoted: list[str] = []
        self._chars = 0

    def add(self, value: Any) -> str:
        text = value if isinstance(value, str) else _text_in(value)
        self._pieces.append(text)
        self._chars += len(text) + 1
        if self._chars > MAX_ANSWER_BYTES:
            raise ReplyTooLarge
        return text

    def add_bare(self, text: str, parsed: Any) -> None:
        self.add(text)
        if isinstance(parsed, str) and parsed is not text:
            self._unquoted.append(parsed)

    def text(self) -> str | None:
        # In a stream of plain text, a token such as `1.50` or `"yes"` only looks like JSON.
        text = "".join(self._unquoted if len(self._unquoted) == len(self._pieces) else self._pieces)
        # JavaScript may cut a text between the halves of a surrogate pair.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if text.strip() else None


def _text_in(value: Any) -> str:
    items = value if isinstance(value, list) else [value]
    return "".join(as_text(item) for item in items if isinstance(item, str | int | float))
