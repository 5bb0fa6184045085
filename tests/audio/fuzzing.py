"""Mutation fuzzing of the decoder: `python -m tests.audio.fuzzing CASES [FIRST_SEED]`.

Each case is printed before it runs, so the last line names one that crashed, hung or took too much memory.
"""

import resource
import signal
import sys
from functools import cache

import numpy as np

from tests.audio.awkward import AWKWARD, amr_in_3gp, qcp
from tests.audio.formats import FORMATS, amr, sound_file, speech
from voxseek.audio.decode import open_audio, probe, read_audio
from voxseek.audio.digest import sound_digest
from voxseek.audio.formats.headerless import with_header
from voxseek.common.units import RATE
from voxseek.errors import VoxseekError

CPU_SECONDS_A_CASE = 20
MOST_MEMORY = 2**30
MAKERS = {
    **FORMATS,
    **AWKWARD,
    "amr": lambda x: amr(200, pause=range(50, 90)),
    "3gp": lambda x: amr_in_3gp(200, range(50, 90)),
    "qcp": lambda x: qcp(200),
    "vox": lambda x: with_header("call.vox", sound_file(x, "RAW", "VOX_ADPCM", 8000)),
}
EXTREMES = [
    bytes(4),
    b"\xff" * 4,
    b"\xff" * 8,
    b"\x7f\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\1\0\0\0",
    b"\0\0\0\1",
]


@cache
def original(name):
    return MAKERS[name](speech()[: 3 * RATE])


def mutant(seed):
    rng = np.random.default_rng(seed)
    name = sorted(MAKERS)[seed % len(MAKERS)]
    data = bytearray(original(name))
    for _ in range(rng.integers(1, 6)):
        # Headers lie at the start, at the end, and at the joins.
        near = rng.choice(
            [0, 0, len(data) - 200, max(0, data.find(data[:4], 16)), rng.integers(len(data) + 1)]
        )
        at = max(0, int(near + 2 ** rng.uniform(0, 9)) - 1)
        size = int(2 ** rng.uniform(0, 13))
        match rng.integers(8):
            case 0 | 1:
                data[at : at + 1] = rng.bytes(1)
            case 2 | 3:
                new = EXTREMES[rng.integers(len(EXTREMES))]
                data[at : at + len(new)] = new
            case 4:
                data[at : at + size] = rng.bytes(size)
            case 5:
                del data[at : None if rng.random() < 0.3 else at + size]
            case 6:
                data[at:at] = data[max(0, at - size) : at] * rng.integers(1, 20)
            case 7:
                data[at:at] = original(sorted(MAKERS)[rng.integers(len(MAKERS))])[: 8 * size]
    return name, bytes(data)


def decode(data):
    with open_audio(data, max_seconds=60) as stream:
        assert all(np.isfinite(block).all() for block in stream)
    assert all(0 <= start <= end for start, end in stream.damage)


def main(cases, first=0):
    read = 0
    for seed in range(first, first + cases):
        name, data = mutant(seed)
        print(seed, name, flush=True)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_A_CASE)  # Its signal ends the process.
        for step in (probe, sound_digest, lambda data: read_audio(data, start=11, end=12), decode):
            try:
                step(data)
                read += step is decode
            except VoxseekError as error:
                assert str(error).endswith(".")
        signal.setitimer(signal.ITIMER_PROF, 0)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        assert peak < MOST_MEMORY
    print(f"{read} of {cases} were read; the most memory was {peak >> 20} MB.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
