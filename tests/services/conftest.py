import pytest

from tests.clips import clip


@pytest.fixture
def filled(archive):
    """Five speakers in three recordings each, named speaker-take."""
    for speaker in range(5):
        for take in range(3):
            metadata = {"show": ("news", "talk", "talk")[take]}
            archive.add(
                clip(speaker, take),
                name=f"{speaker}-{take}",
                metadata=metadata,
                recorded_at=f"202{take}-06-01",
            )
    return archive


def names(result):
    return [hit.name for hit in result.hits]


def voice_of(archive, name):
    return next(found for found in archive.recordings().recordings if found.name == name).voices[0].id
