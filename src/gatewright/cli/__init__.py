"""The command line: parse, call, show. Commands import what they need themselves, so `--help` is instant."""

import gc


def main() -> None:
    # Start-up makes many objects and no garbage, so the default thresholds would collect in vain.
    gc.set_threshold(200_000, 20, 100)
    from gatewright.cli.app import app
    from gatewright.cli.process import run_to_exit

    run_to_exit(app)
