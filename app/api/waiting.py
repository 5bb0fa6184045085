"""Holding an answer back until the workers have finished with a recording."""

import anyio
from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from voxseek.archive import Archive


async def settled(request: Request, archive: Archive, recording_id: str) -> bool:
    """False if the caller left first."""
    pause = 0.005
    while not await request.is_disconnected():
        await anyio.sleep(pause := min(0.5, 1.1 * pause))
        if await run_in_threadpool(archive.services.recordings.is_settled, recording_id):
            return True
    return False
