"""What users have said of the voices that raised alerts."""

from collections.abc import Sequence

from voxseek.results import Alert
from voxseek.services.shared import present
from voxseek.services.shared.airings import fold
from voxseek.services.shared.core import Core
from voxseek.store import speakers, voices
from voxseek.store.database import Row


def answered(core: Core, alerts: Sequence[Row]) -> list[Alert]:
    shown = {}
    for speaker_key in {alert.speaker_key for alert in alerts}:
        own = [alert for alert in alerts if alert.speaker_key == speaker_key]
        answers = _answers(core, speaker_key, own)
        for alert in own:
            fields = {"speaker_id": str(speaker_key)} | answers.get(alert.voice_id, {})
            shown[alert.key] = present.alert(alert).model_copy(update=fields)
    return [shown[alert.key] for alert in alerts]


def _answers(core: Core, speaker_key: int, alerts: Sequence[Row]) -> dict[str, dict[str, str]]:
    """The fields of `Alert` that hold the answer, by voice id."""
    wanted = {alert.voice_id for alert in alerts}
    with core.database.snapshot() as connection:
        labels = {label.voice_id: label for label in speakers.labels_of(connection, [speaker_key])}
        rejected = voices.labelled(connection, speaker_key, confirmed=False)
        found = voices.of_recordings(connection, list({alert.recording_key for alert in alerts}))
    answers, unanswered = {}, []
    for voice in (voice for voice in found if voice.id in wanted):
        if label := labels.get(voice.id):
            answer = "confirmed" if label.confirmed else "rejected"
            answers[voice.id] = {"answer": answer, "sample_id": str(label.key)}
        elif voice.speaker:
            answers[voice.id] = {"answer": "someone_else", "named": voice.speaker}
        else:
            unanswered.append(voice)
    rows = [*rejected, *unanswered]
    for airings in fold(core, rows) if rejected and unanswered else []:
        if airings[0] < len(rejected):
            answers |= {rows[at].id: {"answer": "rejected"} for at in airings if at >= len(rejected)}
    return answers
