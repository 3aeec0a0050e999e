"""Real parts are optional on a laptop, and required in CI."""

import os

import pytest


def require(present, reason):
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
