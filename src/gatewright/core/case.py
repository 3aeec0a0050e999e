"""One example that both versions of an app are asked."""

from dataclasses import dataclass, field
from typing import Any, Literal

Split = Literal["train", "dev", "test"]
# The metadata key that names the person whom a case is about, so that their content can be pruned.
SUBJECT = "subject"


@dataclass(slots=True)
class Case:
    """`input` is text, a mapping or chat messages. `expected` is None only when the case gives none."""

    id: str = ""
    input: Any = None
    expected: Any = None
    split: Split | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    checks: list[Any] = field(default_factory=list)
    critical: bool = False
