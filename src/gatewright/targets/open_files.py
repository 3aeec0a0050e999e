"""The limit on open files, of which each connection is one."""

from contextlib import suppress


def allow_many_connections() -> None:
    """The usual soft limit of 1,024 is far below what a load needs."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
