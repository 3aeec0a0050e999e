"""The one way to call git."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gatewright.core.errors import EvidenceError

_SECONDS = 120


@dataclass(frozen=True)
class Git:
    """Output is decoded as file names are, so that any name comes back as it is on disk."""

    folder: Path

    @property
    def top(self) -> "Git":
        """The same repository, seen from its root."""
        return Git((self.folder / self.run("rev-parse", "--show-cdup").strip()).resolve())

    def run(
        self,
        *arguments: str | Path,
        given: str = "",
        env: Mapping[str, str] | None = None,
        config: Mapping[str, str] | None = None,
    ) -> str:
        settings = [part for key, value in (config or {}).items() for part in ("-c", f"{key}={value}")]
        try:
            done = subprocess.run(
                ["git", *settings, *arguments],
                cwd=self.folder,
                env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **(env or {})},
                input=os.fsencode(given),
                capture_output=True,
                timeout=_SECONDS,
                check=True,
            )
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            said = (getattr(error, "stderr", None) or b"").decode(errors="replace") or str(error)
            cause = said.strip().partition("\n")[0]
            raise EvidenceError("", f"`git {arguments[0]}` failed: {cause}") from None
        return os.fsdecode(done.stdout)

    def answer(self, *arguments: str | Path) -> str | None:
        """For a question that may have no answer, as outside a repository."""
        try:
            return self.run(*arguments).removesuffix("\n")
        except EvidenceError:
            return None

    def names(self, command: str, *arguments: str | Path) -> list[str]:
        """The paths that a command lists."""
        return self.run(command, "-z", *arguments).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        """The id of the commit that `ref` names. A ref is never taken for an option."""
        return self.answer("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
