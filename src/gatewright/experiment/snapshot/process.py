"""The baseline's process. Its working directory, imports and children are all in the snapshot."""

import asyncio
import os
import pickle
import shutil
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from gatewright.cluster.messages import Delivery, Farewell, Reply, receive, send
from gatewright.cluster.worker import Worker
from gatewright.core.errors import EvidenceError, GatewrightError, InputError
from gatewright.core.trial import BASELINE
from gatewright.experiment.snapshot.order import Order
from gatewright.suite.patterns import compile_mask
from gatewright.suite.section import Section
from gatewright.targets import Host, build_target
from gatewright.targets.base import EarlierRun
from gatewright.targets.open_files import allow_many_connections


class BaselineWorker(Worker):
    def build(self, order: Order) -> dict[str, Any] | GatewrightError:
        """Returns the target's manifest, as the suite has it and not as it is adapted."""
        environment, self._timeout = self._environment, order.timeout
        environment.offline = order.offline
        environment.patterns += map(compile_mask, Section.of(order.redact, "redact", Path()))
        try:
            section, host = order.candidate(environment), Host(environment, _no_earlier_run)
            target = build_target(section, host)
            manifest = target.manifest
            if adapted := order.adapted(section):
                target = build_target(adapted, host)
        except GatewrightError as error:
            return self._explained(error)
        self._arms = {BASELINE: target}
        return manifest

    async def reply(self, method: str, arguments: tuple[Any, ...]) -> Any:
        """In the forms that a `Link` expects of a cluster."""
        if method == "attempt":
            reply = await self.attempt(*arguments[:3])
            return Delivery(reply, 0, 0) if isinstance(reply, Reply) else reply
        if method == "close":
            farewell = await self.close()
            return ([farewell], 0) if isinstance(farewell, Farewell) else farewell
        try:
            await self._arms[BASELINE].open()
        except Exception as error:
            return self._explained(error)
        self._opened.push_async_callback(self._arms[BASELINE].close)
        return None

    def _explained(self, error: Exception) -> GatewrightError:  # type: ignore[override]
        """An invalid target stays exit 2."""
        known = error if isinstance(error, GatewrightError) else EvidenceError("--against", repr(error))
        kind = InputError if isinstance(known, InputError) else EvidenceError
        return kind(*map(self._environment.redactor().message, (known.where, known.problem, known.fix)))


def _no_earlier_run(run_id: str, where: str) -> EarlierRun:
    raise InputError(where, "the baseline's process has no stored runs")


def _move_in(order: Order) -> None:
    snapshot = order.snapshot
    os.environ.update(snapshot.variables())
    snapshot.redirect.install()
    if here := snapshot.redirect.moved(Path.cwd()):
        here.mkdir(parents=True, exist_ok=True)
        os.chdir(here)
        os.environ["PWD"] = str(here)


async def _serve(worker: BaselineWorker, connection: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=connection)
    pending: set[asyncio.Task[None]] = set()

    async def answer(number: int, method: str, arguments: tuple[Any, ...]) -> None:
        send(writer, (number, await worker.reply(method, arguments)))

    while message := await receive(reader):
        pending.add(task := asyncio.create_task(answer(*message)))
        task.add_done_callback(pending.discard)
    await asyncio.gather(*(task for task in pending if task.cancel()), return_exceptions=True)
    await worker.close()


def main() -> None:
    connection, worker = socket.socket(fileno=int(sys.argv.pop())), BaselineWorker()
    connection.set_inheritable(False)
    allow_many_connections()
    with suppress(ConnectionError, EOFError), connection.makefile("rwb") as channel:
        order: Order = pickle.load(channel)
        _move_in(order)
        pickle.dump(worker.build(order), channel)
        channel.flush()
        asyncio.run(_serve(worker, connection))
        # The run may have been killed, and then cannot do this.
        shutil.rmtree(order.snapshot.home, ignore_errors=True)
    sys.stdout.flush()
    os._exit(0)  # Python would wait for an app's hung threads.


if __name__ == "__main__":
    main()
