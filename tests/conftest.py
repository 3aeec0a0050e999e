from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.parts import require

# A module comes before those that import it, or pytest cannot rewrite its assertions.
pytest_plugins = [
    "tests.support.server",
    "tests.support.desks",
    "tests.support.exports",
    "tests.support.github",
    "tests.support.langfuse",
    "tests.support.local_llm",
    "tests.support.monitors",
    "tests.support.pages",
    "tests.support.phoenix",
    "tests.support.postgres",
    "tests.support.project",
    "tests.support.releases",
    "tests.support.repository",
    "tests.support.web",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Public datasets, kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    require(folder.is_dir(), "the public datasets are not in ../shared/data")
    return folder
