"""Enrolled clips. Each is kept as a hidden recording, so it gets new prints like any other."""

import io
from collections.abc import Callable
from contextlib import closing

from voxseek.common import limits
from voxseek.common.spans import Span, overlap
from voxseek.common.units import RATE
from voxseek.features.envelope import EnvelopeMeter
from voxseek.inputs import Audio, Part
from voxseek.services.jobs import outcomes
from voxseek.services.jobs.analysis import PrintedVoice
from voxseek.services.search import resolve
from voxseek.services.search.clips import neural_print, speech_of
from voxseek.services.shared.core import Core
from voxseek.services.shared.uploads import keeping
from voxseek.store import jobs, recordings, speakers, state, voices
from voxseek.store.database import Connection


def store_sample(
    core: Core,
    speaker: str,
    audio: Audio,
    part: Part,
    title: str,
    label: Callable[[Connection, str], None],
) -> tuple[str, list[str]]:
    """Keep the clip's main voice and nobody else's, and `label` it. Returns its id, and warnings."""
    import soundfile

    source, views = resolve.audio_source(audio), core.scan_indexes.views()
    voice, _, found = resolve.main_voice(core, views, source, part, but=speaker)
    warnings = (
        [f"The clip holds {len(found)} voices; the one who talks most was enrolled."] if found[1:] else []
    )
    speech = speech_of(core.decoder, source, voice.channel, voice.segments)
    speech = speech / max(float(abs(speech).max()), 1e-9) * 0.9
    seconds = round(len(speech) / RATE, 3)
    meter, encoded = EnvelopeMeter(), io.BytesIO()
    meter.add(speech[None])
    soundfile.write(encoded, speech, RATE, format="FLAC")

    def after_cutting(moment: float) -> float:
        return round(overlap(voice.segments, [Span(0, moment)]), 3)

    surest = [Span(after_cutting(start), after_cutting(end)) for start, end in voice.surest]
    archive = views[0].state
    network = core.networks.for_prints_of(archive)
    embedded = neural_print(core.decoder, source, voice, network) if network else None
    printed = PrintedVoice(
        0, [Span(0, seconds)], surest, views[0].model.scorer.encode(voice.statistics), embedded
    )
    neural_id = network.id if network else None

    with closing(core.audio.receive(limits.QUERY_BYTES)) as upload:
        upload.write(encoded.getvalue())
        with keeping(core, upload) as connection:
            if voice_id := speakers.enrolled_voice(connection, speaker, upload.digest):
                upload.discard()
                return voice_id, warnings
            recording = {
                "is_sample": True,
                "name": title,
                "status": "ready",
                "digest": upload.digest,
                "stored": upload.stored,
                "seconds": seconds,
                "channels": 1,
                "model_id": archive.model_id,
                "neural_id": neural_id,
            }
            (key,) = recordings.add(connection, [recording])
            recordings.set_envelope(connection, key, bytes(meter.levels))
            columns = outcomes.voice_columns(key, printed, neural_id)
            voices.add(connection, archive.model_id, [columns])
            voice_id = columns["id"]
            label(connection, voice_id)
            latest = state.read(connection)
            if latest.model_id != archive.model_id:
                jobs.enqueue(connection, jobs.Lane.UPLOAD, [key])
            elif latest.neural_id != recording["neural_id"]:
                jobs.enqueue(connection, jobs.Lane.UPLOAD_NEURAL, [key])
    return voice_id, warnings
