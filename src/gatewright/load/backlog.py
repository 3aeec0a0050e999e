"""The answers of a load, which wait to be graded until it is over, so that grading cannot disturb it."""

import pickle
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from gatewright.core.trial import Trial
from gatewright.runner.job import Job
from gatewright.runner.scheduler import Scheduler, Sink
from gatewright.runner.terms import Terms
from gatewright.runner.trials import TrialMaker


class Backlog:
    """Checks see answers unredacted, which the store cannot hold. So `file` is one that has no name."""

    def __init__(self, file: IO[bytes], job_at: Callable[[int, int], Job], sink: Sink) -> None:
        self._file, self._job_at, self._sink = file, job_at, sink
        self._grading: dict[tuple[int, int], Job] = {}
        self.size = self.graded = 0

    def add(self, position: int, trial: Trial) -> None:
        pickle.dump((position, trial), self._file)
        self.size += 1

    async def grade(self, maker: TrialMaker, terms: Terms) -> None:
        """Every trial reaches the sink once. One that could not be graded is missing evidence."""
        self._file.seek(0)
        jobs = self._jobs()
        if not terms.brake.halted.is_set():
            # A budget that ended the load must not keep free checks from running.
            with terms.brake.eased():
                await Scheduler(maker, terms, jobs, self._keep).run()
        for job in chain(list(self._grading.values()), chain.from_iterable(jobs)):
            assert job.kept
            await self._keep(job, job.kept)

    def _jobs(self) -> Iterator[list[Job]]:
        for _ in range(self.size):
            position, trial = pickle.load(self._file)
            job = self._grading[position, trial.repeat] = self._job_at(position, trial.repeat)
            job.kept = trial
            yield [job]

    async def _keep(self, job: Job, trial: Trial) -> None:
        del self._grading[job.position, job.repeat]
        self.graded += 1
        await self._sink(job, trial)
