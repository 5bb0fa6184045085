"""Small transcripts in each format, from cues given as (start, end, text)."""

import json


def _clock(seconds, point):
    return f"00:{int(seconds // 60):02}:{seconds % 60:06.3f}".replace(".", point)


def srt(*cues):
    blocks = (
        f"{n}\n{_clock(a, ',')} --> {_clock(b, ',')}\n{text}\n" for n, (a, b, text) in enumerate(cues, 1)
    )
    return "\n".join(blocks).encode()


def vtt(*cues):
    blocks = (f"{_clock(a, '.')} --> {_clock(b, '.')}\n{text}\n" for a, b, text in cues)
    return "\n".join(["WEBVTT\n", *blocks]).encode()


def whisper(*cues):
    """A cue's words take equal times."""
    segments = []
    for start, end, text in cues:
        step = (end - start) / len(text.split())
        words = [
            {"word": f" {word}", "start": start + at * step, "end": start + (at + 1) * step}
            for at, word in enumerate(text.split())
        ]
        segments.append({"start": start, "end": end, "text": f" {text}", "words": words})
    return json.dumps({"segments": segments}).encode()
