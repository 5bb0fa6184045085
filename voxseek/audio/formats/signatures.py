"""Magic numbers: the bytes with which files of audio begin."""

import re

# Each is a pattern that is quick to search for, and the bytes that come before it.
OPENINGS = [
    (re.compile(pattern, re.DOTALL), lead)
    for pattern, lead in [
        (rb"RIFF.{4}WAVE", 0),
        (rb"RF64.{4}WAVE", 0),
        (rb"FORM.{4}AIF[FC]", 0),
        (rb"ftyp[ -~]{4}", 4),
        (rb"\x1aE\xdf\xa3.{1,8}B[\x82\x86]", 0),  # Matroska, WebM
        (rb"fLaC[\0\x80]\0\0\x22", 0),
        (rb"\.snd\0\0.{6}\0\0\0", 0),
        (rb"FLV\x01.\0\0\0\x09", 0),
        (rb"NIST_1A\n", 0),
    ]
]
SIGNATURE = re.compile(
    b"|".join(b"." * lead + pattern.pattern for pattern, lead in OPENINGS)
    + rb"|OggS\0|ID3[\x02-\x04]\0|#!AMR|caff\0|riff\.\x91|0&\xb2u",
    re.DOTALL,
)
