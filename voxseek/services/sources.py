"""Where a recording's audio is."""

import os
from pathlib import Path

from voxseek.errors import AudioGone
from voxseek.services.core import Core
from voxseek.store.database import Row


def audio_of(core: Core, recording: Row) -> Path:
    """Takes any row with a recording's `stored` and `path`."""
    if recording.stored:
        path = core.audio.path(recording.stored)
        problem = "The uploaded audio is not in the data folder. Every process needs the same --data."
    elif recording.path:
        path = Path(os.fsdecode(recording.path))
        problem = "The recording is offline: its file is out of reach."
    else:
        raise AudioGone("The audio has been erased; only its prints are kept.")
    if not os.access(path, os.R_OK):
        raise AudioGone(problem)
    return path
