"""ELAN Annotation Format 3.0, with a tier for each voice."""

import mimetypes
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePath
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from voxseek.common.escaping import one_line
from voxseek.exports.annotation import Annotation, voice_labels

_ROOT = {
    "AUTHOR": "",
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
_TIER_TYPE = "default-lt"  # ELAN's own


def eaf(annotation: Annotation) -> Iterator[str]:
    root = Element("ANNOTATION_DOCUMENT", _ROOT, DATE=datetime.now(UTC).isoformat(timespec="seconds"))
    root.append(_header(annotation))

    # Annotations that shared a slot would move together when one is edited.
    times = [round(1000 * seconds) for turn in annotation.turns for seconds in (turn.start, turn.end)]
    slots, order = {}, SubElement(root, "TIME_ORDER")
    for number, at in enumerate(sorted(range(len(times)), key=times.__getitem__), 1):
        slots[at] = f"ts{number}"
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=slots[at], TIME_VALUE=str(times[at]))

    labels, tiers = voice_labels(annotation.turns), {}
    for at, turn in enumerate(annotation.turns):
        if (label := labels[turn.voice_id]) not in tiers:
            who = {"PARTICIPANT": one_line(turn.speaker)} if turn.speaker else {}
            tiers[label] = SubElement(root, "TIER", who, LINGUISTIC_TYPE_REF=_TIER_TYPE, TIER_ID=label)
        aligned = SubElement(
            SubElement(tiers[label], "ANNOTATION"),
            "ALIGNABLE_ANNOTATION",
            ANNOTATION_ID=f"a{at + 1}",
            TIME_SLOT_REF1=slots[2 * at],
            TIME_SLOT_REF2=slots[2 * at + 1],
        )
        SubElement(aligned, "ANNOTATION_VALUE").text = one_line(turn.text or "")

    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=_TIER_TYPE, TIME_ALIGNABLE="true")
    indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _header(annotation: Annotation) -> Element:
    header = Element("HEADER", TIME_UNITS="milliseconds")
    path = PurePath(annotation.path or annotation.name)
    SubElement(
        header,
        "MEDIA_DESCRIPTOR",
        MEDIA_URL="file:///" + quote(path.as_posix().lstrip("/"), safe="/:"),
        RELATIVE_MEDIA_URL=f"./{quote(path.name)}",
        MIME_TYPE=mimetypes.types_map.get(path.suffix.lower(), "unknown"),
    )
    properties = {"lastUsedAnnotationId": str(len(annotation.turns))}
    if (timecode := annotation.timecode) and timecode.origin is not None:
        properties |= {"start_timecode": timecode.text(0), "frame_rate": str(timecode.rate)}
    for name, value in properties.items():
        SubElement(header, "PROPERTY", NAME=name).text = value
    return header
