"""Takes named files out of a zip, within a limit. No path in the archive decides where anything goes."""

import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from shutil import copyfileobj
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from gatewright.core.errors import InputError
from gatewright.files.limits import MB


def unpack(archive: Path, names: Collection[str], into: Path, limit: int, where: str) -> None:
    """They may be in any folder of the archive, once each."""
    try:
        with ZipFile(archive) as zipped:
            members = [
                (PurePosixPath(each.filename.replace("\\", "/")).name, each) for each in zipped.infolist()
            ]
            wanted = [(name, member) for name, member in members if name in names]
            if len(dict(wanted)) < len(wanted):
                raise InputError(where, "the zip holds several runs", "Zip each run's folder on its own.")
            # Reading stops at the stated size. Only with these two methods does memory stay bounded too.
            if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for _, member in wanted):
                raise InputError(where, "the zip is compressed in an unusual way", "Zip it with Deflate.")
            if sum(member.file_size for _, member in wanted) > limit:
                raise InputError(where, f"unpacked, this is larger than the limit of {limit // MB:,} MB")
            for name, member in wanted:
                with zipped.open(member) as source, (into / name).open("wb") as target:
                    copyfileobj(source, target)
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        fix = "Give a whole zip without a password, or the folder."
        raise InputError(where, f"this cannot be read as a zip: {cause}", fix) from None
