from pathlib import Path

import pytest

from gatewright.core.errors import InputError
from gatewright.files.limits import MAX_ROW_BYTES, MB
from gatewright.files.text import read_blocks, read_text, shown


def test_mark_and_line_endings_are_dropped(write):
    assert read_text(write("a.txt", "\ufeffé\r\nb\rc\n")) == "é\nb\nc\n"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("read", [read_text, lambda path: list(read_blocks(path))])
def test_other_encodings_are_refused_with_the_remedy(write, encoding, read):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(write("a.txt", "café au lait".encode(encoding)))


def test_utf16_that_is_also_valid_utf8_is_refused(write):
    with pytest.raises(InputError, match="NUL"):
        read_text(write("a.txt", "plain".encode("utf-16-le")))


def test_missing_file_folder_and_size(write):
    with pytest.raises(InputError, match=r"gone\.txt: there is no such file"):
        read_text(Path("gone.txt"))
    with pytest.raises(InputError, match="folder"):
        read_text(Path())
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text(write("a.txt", "x" * (MB + 1)), MB)


def test_blocks_hold_whole_numbered_lines(write):
    text = "".join(f"{number}\n" for number in range(1, 60_000))
    blocks = list(read_blocks(write("a.txt", text)))
    assert len(blocks) > 2
    assert "".join(block for _, block in blocks) == text
    assert all(block.startswith(f"{first}\n") for first, block in blocks)


def test_an_endless_line_is_refused(write):
    with pytest.raises(InputError, match=r"a\.txt:2: .*16 MB"):
        list(read_blocks(write("a.txt", "ok\n" + "x" * (MAX_ROW_BYTES + MB))))


def test_paths_are_relative_below_the_working_directory(write):
    assert shown(Path.cwd() / "suites" / ".." / "a.csv") == "a.csv"
    assert shown(Path("../a.csv")) == str(Path.cwd().parent / "a.csv")
