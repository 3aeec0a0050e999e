"""Changes a user's file all at once, or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gatewright.core.errors import InputError
from gatewright.files.text import shown


@contextmanager
def replacing(path: Path, text: str) -> Iterator[Path]:
    """Gives a draft that holds `text`. It takes the place of `path` unless the block raises."""
    real = path.resolve()  # A link stays a link.
    draft = real.with_name(f".{real.stem}.{os.getpid()}{path.suffix}")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w", encoding="utf-8", newline="") as file:
            if real.exists():
                shutil.copymode(real, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        yield draft
        draft.replace(real)
    except OSError as error:
        problem = f"the file cannot be written: {error.strerror}"
        raise InputError(shown(path), problem, "Check its folder's permissions and free space.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def replace_text(path: Path, text: str) -> None:
    with replacing(path, text):
        pass
