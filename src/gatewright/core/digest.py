"""Digests that ignore the order of keys and of cases, and change with anything else."""

from collections.abc import Iterable
from hashlib import blake2b, sha256
from typing import Any

import msgspec

_canonical = msgspec.json.Encoder(order="sorted").encode


def digest(value: Any) -> str:
    """SHA-256 of JSON data (or a record) with sorted keys."""
    return sha256(_canonical(value)).hexdigest()


def digest_of_set(digests: Iterable[str]) -> str:
    """One digest for members that have no order."""
    whole = sha256()
    for member in sorted(digests):
        whole.update(member.encode())
    return whole.hexdigest()


def seeded_draw(seed: int, name: str) -> bytes:
    """Sorting by this shuffles, in a way that does not depend on what else is there."""
    return blake2b(f"{seed}:{name}".encode(), digest_size=8).digest()
