"""A video from the frames of a trace, so that only a failure pays for one."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

from gatewright.targets.browser.traces import events_of

_SECONDS, _LAST_FRAME_MS = 60, 1000
_ENCODING = (
    "-vf",
    "scale=960:540",
    "-c:v",
    "libvpx",
    "-deadline",
    "realtime",
    "-cpu-used",
    "8",
    "-b:v",
    "1M",
)


def write_video(trace: ZipFile, path: Path, scratch: Path) -> None:
    frames = [event for event in events_of(trace, ".trace") if event["type"] == "screencast-frame"]
    if not (frames and (ffmpeg := shutil.which("ffmpeg"))):
        return
    times = [frame["timestamp"] for frame in frames]
    script = []
    for number, (frame, end) in enumerate(zip(frames, [*times[1:], times[-1] + _LAST_FRAME_MS], strict=True)):
        (scratch / f"{number}.jpeg").write_bytes(trace.read(frame["file"]))
        script += [f"file {number}.jpeg", f"duration {max(end - frame['timestamp'], 40) / 1000:.3f}"]
    # ffmpeg heeds a duration only if another file follows.
    (scratch / "frames").write_text("\n".join([*script, script[-2]]))
    command = [ffmpeg, "-nostdin", "-f", "concat", "-i", "frames", *_ENCODING, "video.webm"]
    with suppress(subprocess.SubprocessError):
        subprocess.run(command, cwd=scratch, capture_output=True, timeout=_SECONDS, check=True)
        shutil.move(scratch / "video.webm", path)
