"""Who is asking, and what they may do."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from gatewright.store import Database
from gatewright.store.tokens import Role, Tokens, hash_of


@dataclass(frozen=True)
class Person:
    name: str
    roles: frozenset[Role]

    def may(self, role: Role) -> bool:
        """Whoever reviews may read too."""
        return role in self.roles or (role == "read" and "review" in self.roles)


class Keyring:
    """The store's tokens, looked up afresh so that revoking one works at once, and this process's own."""

    def __init__(self, database: Database, own: Mapping[str, Person]) -> None:
        self._tokens = Tokens(database)
        self._own = {hash_of(secret): person for secret, person in own.items()}

    def holder(self, secret: str) -> Person | None:
        if person := self._own.get(hash_of(secret)):
            return person
        token = self._tokens.find(secret)
        return None if token is None else Person(token.name, frozenset(token.roles))


def _holding(role: Role) -> Callable[[Request], Awaitable[Person]]:
    async def person(request: Request) -> Person:
        asking: Person = request.state.person
        if not asking.may(role):
            raise HTTPException(403, f"this needs a token with the role {role}")
        return asking

    return person


Reader = Annotated[Person, Depends(_holding("read"))]
Reviewer = Annotated[Person, Depends(_holding("review"))]
Ingester = Annotated[Person, Depends(_holding("ingest"))]
