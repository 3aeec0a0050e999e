from tests.support.files import write  # noqa: F401
