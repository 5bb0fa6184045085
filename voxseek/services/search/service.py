"""Searching for a person, naming the voices in some audio, and comparing two clips."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Unpack

import numpy as np

from voxseek.audio.decode import probe
from voxseek.errors import InvalidInput, NotEnoughSpeech, Unavailable
from voxseek.inputs import Audio, Identification, IdentifyOptions, Part, Search, SearchOptions, checked_name
from voxseek.model.file import load_model
from voxseek.results import Comparison, Identified, IdentifiedVoice, SearchResult, undated_notice
from voxseek.services.search import resolve, speaker_file, speaker_query
from voxseek.services.search.clips import clip_voices, diarized
from voxseek.services.search.compare import compare_clips
from voxseek.services.search.gallery import gallery_of
from voxseek.services.search.hits import Page, best_hits
from voxseek.services.shared import present
from voxseek.services.shared.core import Service
from voxseek.services.shared.first_model import model_content
from voxseek.services.shared.networks import Networks
from voxseek.services.shared.scan_indexes import View
from voxseek.store import voices
from voxseek.store.change_log import StaleCache


class Searches(Service):
    def search(self, audio: Audio | None = None, **options: Unpack[SearchOptions]) -> SearchResult:
        started = time.perf_counter()
        search, core = Search.checked(**options), self._core
        views = core.scan_indexes.views()
        methods = views[0].model.scorer.methods
        if not all(search.method in view.model.scorer.methods for view in views):
            raise InvalidInput(
                f"This archive has no method {search.method!r}; its model has {', '.join(methods)}."
            )
        wanted = resolve.resolve(core, views, audio, search)
        core.read_log.record(
            "search", wanted.subject, speaker_key=wanted.speaker.key if wanted.speaker else None
        )
        for view in views:  # Built now, so that its time counts as the query's.
            if view.model_id in wanted.speaker_query.samples:
                wanted.speaker_query.query(view, search.method)
        resolved = time.perf_counter()
        try:
            page = best_hits(core, views, wanted, search)
        except StaleCache:  # The cache disagreed with the database, and has been dropped.
            views = core.scan_indexes.views()
            page = best_hits(core, views, wanted, search)
        undated = core.filters.count_undated(views, search)
        ended = time.perf_counter()
        phases = {"query": resolved - started, **page.phases, "hits": ended - resolved - page.phases.total()}
        notices = _notices(views, wanted, search, page) + _filter_notices(search, page.searched, undated)
        if search.text and not page.hits:
            notices.append("No hit has these words in a row. Only recordings with a transcript count.")
        if page.searched and "neural" not in page.engines:
            notices += core.networks.missing_notices(views[0].state)
        return SearchResult(
            hits=page.hits,
            next_offset=search.offset + search.limit if page.more else None,
            query=wanted.query_voice,
            notices=notices,
            undated=undated,
            speech_seconds=round(wanted.speaker_query.seconds, 2),
            engines=page.engines,
            searched=page.searched,
            rescored=page.rescored,
            took_ms=round(1000 * (ended - started), 2),
            phases_ms={phase: round(1000 * seconds, 2) for phase, seconds in phases.items()},
        )

    def identify(self, audio: Audio | None = None, **options: Unpack[IdentifyOptions]) -> Identified:
        asked, core = Identification.checked(**options), self._core
        resolve.exactly_one(audio=audio, recording=asked.recording)
        views = core.scan_indexes.views()
        if audio is not None:
            source = resolve.audio_source(audio)
            part = Part(channel=asked.channel, start=asked.start, end=asked.end)
            found = [
                (None, None, present.talk(voice), speaker_query.from_clip(core, views, source, voice))
                for voice in diarized(core, views[0], source, part)
            ]
        else:
            _, stored = resolve.stored_voices(core, str(asked.recording), asked)
            found = [
                (row.id, row.speaker, present.talk(row), speaker_query.from_voices(core, views, [row]))
                for row in stored
            ]
        core.read_log.record("identify", f"recording {asked.recording}" if asked.recording else "clip")
        known, named = gallery_of(core, views), []
        for voice_id, name, talk, voice in found:
            candidates = known.candidates(views, voice, asked.limit, asked.max_false, voice_id, name)
            speaker = candidates[0].name if candidates and candidates[0].match else None
            named.append(IdentifiedVoice(voice_id=voice_id, speaker=speaker, candidates=candidates, **talk))
        neural = any(voice.direction is not None for *_, voice in found)
        return Identified(voices=named, engines=["ace", "neural"] if neural else ["ace"])

    def compare(self, first: Audio, second: Audio) -> Comparison:
        if core := self._opener.opened:
            core.read_log.record("compare", "clips")
            view = core.scan_indexes.views()[0]
            model, networks, archive = view.model, core.networks, view.state
        else:
            model, networks, archive = (
                load_model(model_content(self.settings.model)),
                self._own_networks,
                None,
            )
        segmenter, network = networks.segmentation.load(archive), networks.embedding.load(archive)
        result = compare_clips(self._opener.decoder, model, segmenter, network, (first, second))
        if networks.embedding.enabled and not network:
            result.notices.append(f"ACE alone was used. The neural model is {networks.embedding.state}")
        return result

    @cached_property
    def _own_networks(self) -> Networks:
        """For a comparison, which opens no archive."""
        return Networks(self.settings, background=False)

    def warm_up(self) -> None:
        """Load the kernels, the decoder and the scan cache now, so that the first search is no slower."""
        from voxseek.audio.synthetic import utterance, wav_bytes

        core = self._core
        # A cluster may still be loading its shards.
        with suppress(NotEnoughSpeech, Unavailable), ThreadPoolExecutor(1) as meanwhile:
            meanwhile.submit(core.decoder.call, probe, wav_bytes(np.zeros(160, np.float32)))
            views, clip = core.scan_indexes.views(), wav_bytes(utterance(0, 4))
            found = clip_voices(core.decoder, clip, Part(), views[0].model)[0]
            made_up = speaker_query.SpeakerQuery(4, {views[0].model_id: [found.statistics]})
            best_hits(core, views, resolve.ResolvedQuery(made_up, "warm-up"), Search())

    def voice_model(self, voice_id: str) -> bytes:
        with self._core.database.read() as connection:
            voice = voices.get(connection, checked_name(voice_id))
        self._core.read_log.record("export", f"model of voice {voice.id}")
        return speaker_file.dump([voice])


def _notices(views: Sequence[View], wanted: resolve.ResolvedQuery, search: Search, page: Page) -> list[str]:
    notices = [
        f"{view.state.voices:,} voices from model {view.model_id} were not searched: that takes audio."
        for view in views
        if view.model_id not in wanted.speaker_query.samples and view.state.voices
    ]
    if wanted.query_voice and wanted.query_voice.voices > 1 and search.query_voice is None:
        notices.append(
            f"The audio holds {wanted.query_voice.voices} voices. The one who talks most was used"
            f" ({wanted.query_voice.seconds:.0f} s, from {wanted.query_voice.segments[0].start:.1f} s);"
            " choose another with query_voice, or with channel, start and end."
        )
    if page.undecided and not any(hit.match for hit in page.hits):
        notices.append(
            "The voices of this archive all sound alike, so no match is claimed: they may be one person, or"
            " several in one studio. The default neural model can tell which."
        )
    if page.ignored_matches:
        notices.append("Some matches were left out, as they are or sound like an ignored speaker.")
    return notices + wanted.notices


def _filter_notices(search: Search, searched: int, undated: int) -> list[str]:
    if undated:
        return [undated_notice(undated)]
    if searched or not search.narrows:
        return []
    hint = " Metadata must match exactly, in key and value." if search.metadata else ""
    return [f"No voice passes the {'filters' if search.metadata_tests else 'date filter'}.{hint}"]
