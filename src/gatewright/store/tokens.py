"""Named tokens for `serve`. Only their hashes are kept."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass
from hashlib import sha256
from time import time
from typing import Any, Literal, get_args

from sqlalchemy import select

from gatewright.core.errors import InputError, did_you_mean
from gatewright.core.text import nfc
from gatewright.store.database import Database, insert_new
from gatewright.store.tables import tokens

Role = Literal["read", "review", "ingest"]
ROLES: tuple[Role, ...] = get_args(Role)
_MAX_NAME_CHARS = 100


@dataclass(frozen=True)
class Token:
    name: str
    roles: tuple[Role, ...]
    created_at: float


def new_secret() -> str:
    return f"gw_{secrets.token_hex(24)}"


def hash_of(secret: str) -> str:
    """A secret is 192 random bits, so a slow or salted hash would add nothing."""
    return sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, roles: Collection[str]) -> str:
        """Returns the secret, which cannot be had again."""
        name = _plain(name)
        if not (0 < len(name) <= _MAX_NAME_CHARS and name.isprintable()):
            raise InputError(
                "NAME", "this cannot be a name", f"Use 1 to {_MAX_NAME_CHARS} visible characters."
            )
        for role in set(roles).difference(ROLES):
            raise InputError("--role", f"there is no role {role!r}", did_you_mean(role, ROLES))
        secret, held = new_secret(), " ".join(role for role in ROLES if role in roles)
        row = {"name": name, "hash": hash_of(secret), "roles": held, "created_at": time()}
        with self._database.write() as connection:
            if connection.scalar(insert_new(connection, tokens).returning(tokens.c.name), row) is None:
                raise InputError("NAME", f"{name!r} has a token already", "To replace it, revoke it first.")
        return secret

    def all(self) -> list[Token]:
        with self._database.read() as connection:
            return [_token(row) for row in connection.execute(select(tokens).order_by(tokens.c.created_at))]

    def find(self, secret: str) -> Token | None:
        with self._database.read() as connection:
            row = connection.execute(select(tokens).where(tokens.c.hash == hash_of(secret))).first()
        return None if row is None else _token(row)

    def revoke(self, name: str) -> None:
        name, names = _plain(name), [token.name for token in self.all()]
        if name not in names:
            raise InputError("NAME", f"there is no token named {name!r}", did_you_mean(name, names))
        with self._database.write() as connection:
            connection.execute(tokens.delete().where(tokens.c.name == name))


def _plain(name: str) -> str:
    return re.sub(" +", " ", nfc(name).strip())


def _token(row: Any) -> Token:
    return Token(row.name, tuple(row.roles.split()), row.created_at)
