"""What a check of the documentation found."""

from dataclasses import dataclass
from typing import Literal

from gatewright.core.numbers import count
from gatewright.core.result import ExitCode

Check = Literal["file", "link", "anchor", "id", "claim", "mermaid", "secret", "private", "whitespace"]


@dataclass(frozen=True, order=True)
class Finding:
    file: str
    line: int
    check: Check
    problem: str


class NotRunError(Exception):
    """A check cannot be made here. The message says why."""


@dataclass(frozen=True)
class DocsReport:
    """`not_run` gives the reason for each check that could not be made."""

    files: int
    findings: list[Finding]
    not_run: dict[Check, str]

    @property
    def exit_code(self) -> ExitCode:
        return ExitCode.REJECTED if self.findings else ExitCode.OK

    def lines(self) -> list[str]:
        from gatewright.reports import literal

        lines = [f"{each.file}:{each.line}: {each.check}: {each.problem}" for each in self.findings]
        lines += [f"{check}: not run: {reason}" for check, reason in self.not_run.items()]
        lines.append(f"{count(len(self.findings), 'finding')} in {count(self.files, 'file')}.")
        return [literal(line) for line in lines]
