"""Why a file cannot be read, and what to do about it."""

import re
from pathlib import PurePath

from voxseek.audio.source import NotAudio
from voxseek.errors import UnreadableAudio

_PLAYLIST = re.compile(
    rb"(?im)^\W*(#EXTM3U|#EXT-X-|ffconcat |file\s+['/.]|\[playlist\]|asx\b|\?wpl)|<(MPD|playlist)\b"
)
_EXPORT = "Export it as WAV with the program that made it."
_CLOSED_FORMATS = {
    rb"[\x02-\x07]ds[s2]|\x03enc": f"This kind of DSS dictation file cannot be decoded. {_EXPORT}",
    rb".?#!SILK": "The file is a SILK voice message. Convert it to WAV with a SILK decoder.",
    rb"MS_VOICE": f"The file is from a Sony voice recorder, in a codec that cannot be decoded. {_EXPORT}",
    rb"....ftypaax": "The audiobook is encrypted. Send a copy that is not.",
}
_AUDIO_HEAD = re.compile(rb"RF64|fLaC|OggS|ID3|\x1aE\xdf\xa3|.{8}(WAVE|AIFF)", re.DOTALL)
# Extensions that mean audio and little else.
_AUDIO_NAME = re.compile(
    r"\.(aa|aa3|aac|aaxc?|ac[34]|act|adts|aif[cf]?|alaw|amr|ape|au|aup3|awb|bwf|caf|dct|dff|ds[2fs]|dts|dvf"
    r"|eac3|evrc|flac|g7\d\d\w?|gsm|ilbc|lbc|m4[abp]|mka|mp[123ac]|msv|ofr|og[ag]|oma|opus|pcm|qcp|ra|rf64"
    r"|sd2|shn|silk|siren\d*|slin|sln\d+|sph|spx|tak|tta|ulaw|voc|vqf|w64|wave?|weba|wma|wv)"
)
_CONVERT = "It is named like audio: if it plays, export it as WAV or FLAC from the program that plays it."
_STATE_FORMAT = "Samples with no header need an extension that states their format, such as .ulaw or .sln16."


def closed_format(head: bytes) -> UnreadableAudio | None:
    advice = (text for pattern, text in _CLOSED_FORMATS.items() if re.match(pattern, head, re.DOTALL))
    return next(map(UnreadableAudio, advice), None)


def by_content(head: bytes) -> UnreadableAudio:
    if refusal := closed_format(head):
        return refusal
    if head[4:8] == b"ftyp" and head[8:12] not in (b"heic", b"avif", b"mif1"):
        return UnreadableAudio("The MP4 file has no readable index: it is unfinished, cut short or damaged.")
    if _AUDIO_HEAD.match(head):
        return UnreadableAudio("The file starts like audio, but its header is damaged or no sound follows.")
    if _PLAYLIST.search(head) and b"\0" not in head:
        return NotAudio("The file is a playlist, not audio. Send the files that it lists.")
    if b"\0" in head or not re.search(rb"\s", head) or re.search(rb"\xff{8}|\xd5{8}", head):
        return NotAudio("The file is not audio, or not in a format that can be read.")
    return NotAudio("The file is text, not audio.")


def by_name(refusal: NotAudio, name: str) -> UnreadableAudio:
    """A folder's other files are skipped, but one that is named like audio has failed."""
    suffix = PurePath(name).suffix.lower()
    if not _AUDIO_NAME.fullmatch(suffix):
        return refusal
    return UnreadableAudio(f"{refusal} {_STATE_FORMAT if suffix == '.pcm' else _CONVERT}")
