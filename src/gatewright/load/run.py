"""`gatewright load`: an experiment whose trials come from the phases of a load."""

import asyncio
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from gatewright.core.digest import digest
from gatewright.core.record import RunRecord
from gatewright.experiment.planning.plan import Plan
from gatewright.experiment.run import Experiment
from gatewright.experiment.running.hosting import host_for
from gatewright.load.app_tools import validate_app_tools
from gatewright.load.execution import LoadExecution, Script
from gatewright.load.schedule import legs_of, load_settings
from gatewright.load.users import LoadUsers
from gatewright.suite.lanes import LOAD
from gatewright.suite.settings import Suite
from gatewright.targets.transport import parse_url


class LoadTest(Experiment):
    def record(self, suite: Suite, cleanup: ExitStack) -> RunRecord:
        section = suite.section["load"]
        settings = load_settings(section)
        host = replace(host_for(suite, self.workspace, cleanup), has_users=settings.users is not None)
        plan = self.adopt(Plan(suite, host, cleanup, LOAD))
        if settings.preflight and settings.preflight.health:
            parse_url(settings.preflight.health, section["preflight"]["health"].where)
        if settings.tools is not None:
            validate_app_tools(section["tools"], host)
        users = LoadUsers(section["users"], host, self.workspace.own_folder()) if settings.users else None
        script = Script(legs_of(section, settings, plan), users)
        # Another load is another experiment, though the cases, the target and the checks are the same.
        plan.manifest["load"] = plan.redactor.data(section.raw)
        for name in ("digest", "fingerprint"):
            plan.manifest[name] = digest([plan.manifest[name], section["phases"].identity()])
        try:
            return self.carry_out(plan, partial(LoadExecution, script=script))
        except KeyboardInterrupt:
            # A second signal ends the event loop at once, and wrappers such as `timeout` send two.
            if users:
                asyncio.run(users.remove_leftovers())
            raise
