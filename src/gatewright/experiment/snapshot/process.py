"""The baseline's process. Its working directory, imports and children are all in the snapshot."""

import asyncio
import os
import pickle
import shutil
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.core.trial import BASELINE
from gatewright.experiment.snapshot.order import Order
from gatewright.remote.child import serve
from gatewright.remote.worker import Worker, no_earlier_run
from gatewright.suite.environment import Environment
from gatewright.suite.patterns import compile_mask
from gatewright.suite.section import Section
from gatewright.targets import Host, Target, build_target
from gatewright.targets.open_files import allow_many_connections


def _build(order: Order, environment: Environment) -> tuple[Target, dict[str, Any]]:
    """The manifest is as the suite has it, and not as the target is adapted."""
    environment.patterns += map(compile_mask, Section.of(order.redact, "redact", Path()))
    section, host = order.candidate(environment), Host(environment, no_earlier_run)
    target = build_target(section, host)
    manifest, adapted = target.manifest, order.adapted(section)
    return build_target(adapted, host) if adapted else target, manifest


def _explain(error: Exception) -> GatewrightError:
    """An invalid target stays exit 2."""
    known = error if isinstance(error, GatewrightError) else EvidenceError("--against", repr(error))
    kind = InputError if isinstance(known, InputError) else EvidenceError
    return kind(known.where, known.problem, known.fix)


def _move_in(order: Order) -> None:
    snapshot = order.snapshot
    os.environ.update(snapshot.variables())
    snapshot.redirect.install()
    if here := snapshot.redirect.moved(Path.cwd()):
        here.mkdir(parents=True, exist_ok=True)
        os.chdir(here)
        os.environ["PWD"] = str(here)


async def _serve(connection: socket.socket, worker: Worker, target: Target, timeout: float) -> None:
    methods: dict[str, Callable[..., Awaitable[Any]]] = {
        "open": partial(worker.open, {BASELINE: target}, timeout),
        "attempt": worker.attempt,
        "close": worker.close,
    }
    await serve(connection, lambda method, *arguments: methods[method](*arguments))
    await worker.close()


def _carry_out(order: Order, connection: socket.socket, channel: BufferedIOBase) -> None:
    worker = Worker(environment := Environment(offline=order.offline), _explain)
    try:
        target, manifest = _build(order, environment)
    except GatewrightError as error:
        pickle.dump(worker.explained(error), channel)
        return
    pickle.dump(manifest, channel)
    channel.flush()
    asyncio.run(_serve(connection, worker, target, order.timeout))


def main() -> None:
    connection = socket.socket(fileno=int(sys.argv.pop()))
    connection.set_inheritable(False)
    allow_many_connections()
    with suppress(ConnectionError, EOFError), connection.makefile("rwb") as channel:
        order: Order = pickle.load(channel)
        _move_in(order)
        _carry_out(order, connection, channel)
        # The run may have been killed, and then cannot do this.
        shutil.rmtree(order.snapshot.home, ignore_errors=True)
    sys.stdout.flush()
    os._exit(0)  # Python would wait for an app's hung threads.


if __name__ == "__main__":
    main()
