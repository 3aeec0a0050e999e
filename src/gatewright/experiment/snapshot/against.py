"""`--against GITREF`: the baseline is this suite's candidate as it is at that commit."""

import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from gatewright.core.errors import EvidenceError, InputError
from gatewright.core.text import shortened
from gatewright.core.trial import BASELINE
from gatewright.experiment.snapshot.checkout import Snapshot
from gatewright.experiment.snapshot.order import Order
from gatewright.experiment.snapshot.target import UNTRACKED, BaselineProcess, SnapshotTarget
from gatewright.files.git import Git
from gatewright.files.text import shown
from gatewright.suite.environment import Environment
from gatewright.suite.manifest import manifest_of, matching_files
from gatewright.suite.section import Section
from gatewright.suite.settings import Suite
from gatewright.targets import TARGET_KINDS, Host, Target, build_target
from gatewright.targets.apps.program import Program
from gatewright.targets.python.executor import Executor

_OPTION = "--against"
# These run none of the repository's code, and so need no process of their own.
_DATA_ONLY = frozenset({"model", "recorded", "run"})
_SEVERAL_COMMANDS = re.compile(r"&&|[;\n]")


class Against:
    """A resumed run gives the `commit` that it began with, since `ref` may have moved."""

    def __init__(self, suite: Suite, ref: str, commit: str | None = None) -> None:
        top = Git(suite.section.folder).answer("rev-parse", "--show-toplevel")
        if not (top and suite.file):
            raise InputError(_OPTION, "the suite is not in a git repository", "Or git is not installed.")
        self._suite, self._git, self.ref = suite, Git(Path(top).resolve()), ref
        self.commit = self._find(commit or ref)
        self._folder = suite.section.folder.resolve()
        self._name = (self._folder / suite.file.name).relative_to(self._git.folder).as_posix()
        if self._git.answer("cat-file", "-t", f"{self.commit}:{self._name}") != "blob":
            fix = "Name a commit that has it, or run without --against until it is merged."
            raise InputError(_OPTION, f"{self._name} does not exist at {ref}", fix)

    def build_arms(self, host: Host, cleanup: ExitStack) -> dict[str, Target]:
        """The suite's own `baseline`, if it has one, plays no part."""
        section = self._suite.section
        with_baseline = replace(self._suite, section=replace(section, raw=section.raw | {BASELINE: None}))
        todays = {name: arm for name, arm in with_baseline.arms.items() if name != BASELINE}
        baseline = self._baseline(todays.values(), host, cleanup)
        return {BASELINE: baseline} | {name: build_target(arm, host) for name, arm in todays.items()}

    def _find(self, ref: str) -> str:
        if commit := self._git.commit(ref):
            return commit
        if self._git.commit(f"origin/{ref}"):
            fix = f"Did you mean origin/{ref}?"
        elif self._git.answer("rev-parse", "--is-shallow-repository") == "true":
            fix = "This clone is shallow. Fetch the whole history and its tags (`fetch-depth: 0`)."
        else:
            fix = "Name a branch, a tag or a commit."
        raise InputError(_OPTION, f"{ref!r} is not a commit here", fix)

    def _baseline(self, todays: Iterable[Section], host: Host, cleanup: ExitStack) -> Target:
        order = self._check_out(host, cleanup)
        snapshot, section = order.snapshot, order.candidate(host.environment)
        kind, read_before = TARGET_KINDS.pick(section), set(host.environment.files)
        snapshot.lend_data(self._todays_files(section))
        if kind in _DATA_ONLY:
            target = build_target(section, host)
        else:
            _require_own_server(section, kind)
            port = _port_of(section)
            ports = (port, _free_port()) if port and port in map(_port_of, todays) else None
            target = self._in_a_process(replace(order, ports=ports), host, cleanup)
        read = {(section.folder / name).resolve() for name in target.manifest["contents"]}
        for file in sorted(read | (host.environment.files - read_before)):
            if snapshot.redirect.moved(file) and file.is_file() and not snapshot.is_lent(file):
                problem = f"the baseline would read today's {shown(file)}"
                raise section.error(problem, "Its paths and links must be relative.")
        if not target.model:  # whose label is read as its name
            target.label = f"{target.label} at {self.ref}"
        target.notes.append(f"it is the candidate at {self.ref}, commit {self.commit[:12]}")
        if snapshot.lent and kind not in _DATA_ONLY:
            target.notes.append(f"it uses today's untracked {shortened(', '.join(snapshot.lent), 200)}")
        return target

    def _check_out(self, host: Host, cleanup: ExitStack) -> Order:
        home = TemporaryDirectory(prefix="gatewright-against-", ignore_cleanup_errors=True)
        snapshot = Snapshot(self._git.folder, Path(cleanup.enter_context(home)).resolve())
        try:
            snapshot.fill(self.commit)
        except OSError as error:
            raise EvidenceError(_OPTION, f"{self.ref} could not be checked out: {error}") from None
        suite, name = self._suite, self._name
        redact = [str(pattern.value()) for pattern in suite.section["redact"]]
        offline, timeout = host.environment.offline, suite.settings.timeout
        return Order(snapshot, snapshot.root / name, f"{self.ref}:{name}", offline, timeout, redact)

    def _in_a_process(self, order: Order, host: Host, cleanup: ExitStack) -> Target:
        offline = replace(host, environment=Environment(offline=True), executor=Executor())
        section = order.candidate(offline.environment)
        lent = self._lent_contents(section, order.snapshot, offline.environment)
        process = BaselineProcess(order)
        cleanup.callback(process.end)
        manifest = process.build()
        described = build_target(section, offline)
        described.manifest = manifest_of(section, manifest["contents"] | lent) if lent else manifest
        return SnapshotTarget(described, process, host)

    def _todays_files(self, section: Section) -> Iterator[Path]:
        for pattern in section["files"] if isinstance(section.raw.get("files"), list) else ():
            with suppress(InputError, TypeError):
                yield from matching_files(replace(pattern, folder=self._folder))

    def _lent_contents(
        self, section: Section, snapshot: Snapshot, environment: Environment
    ) -> dict[str, str]:
        """Of the files that a command names, those that are only linked, yet count in its digest.

        Raises if it names one that it neither has nor can have built.
        """
        key = next((key for key in ("command", "start", "mcp") if section.raw.get(key)), None)
        if not key:
            return {}
        program = Program(replace(section[key], folder=self._folder), section["env"], environment)
        contents = program.contents()
        lent = {
            name: contents[name] for name in contents if snapshot.is_lent((self._folder / name).resolve())
        }
        for name in sorted(contents.keys() - lent.keys()):
            named = re.search(rf"(?<![^\s=])(\./)?{re.escape(name)}(?!\S)", program.label)
            if named and not (section.folder / name).exists() and not _SEVERAL_COMMANDS.search(program.label):
                raise section[key].error(f"{name} is not in git at {self.ref}", f"{UNTRACKED}.")
        return lent


def _require_own_server(section: Section, kind: str) -> None:
    is_url = kind == "http" or (kind == "mcp" and re.match(r"\s*\w+://", str(section[kind].value())))
    if is_url and section.raw.get("start") is None:
        fix = "Give it a `start` command" if kind == "http" else "Give `mcp` the server's command"
        problem = "--against cannot run a URL without `start`: both arms would be one server"
        raise section[kind].error(problem, f"{fix} at that commit, or write a `baseline` with its own URL.")


def _port_of(section: Section) -> int | None:
    if isinstance(section.raw, dict) and "http" in section.raw:
        with suppress(ValueError):  # the target says what is wrong with its URL
            return urlsplit(str(section["http"].value()).strip()).port or 80
    return None


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return int(placeholder.getsockname()[1])
