import io

import numpy as np
import soundfile
from playwright.sync_api import expect

from tests.app.web.steps import answer, choose, listen, match_in, matches, press, title
from tests.clips import clip
from tests.processes import eventually, serving
from voxseek.audio.synthetic import utterance, wav_bytes

RATE = 16000
TALK_STARTS = 20


def test_from_files_to_a_named_speaker(visit, tmp_path):
    interview = wav_bytes(np.r_[np.zeros(TALK_STARTS * RATE, np.float32), utterance(0, 15, seed=5)])
    with serving(tmp_path / "data") as server, visit(server.url) as page:
        expect(page.get_by_text("The archive is empty.")).to_be_visible()
        page.get_by_role("link", name="Add recordings").click()
        choose(
            page, "Choose files", {"interview.wav": interview, "weather.wav": clip(1), "sport.wav": clip(2)}
        )
        expect(page.get_by_text("3 files: 3 indexed")).to_be_visible()
        expect(page.locator(".state.ready")).to_have_count(3)

        page.get_by_role("link", name="Search", exact=True).click()
        choose(page, "Choose a clip", {"who.wav": clip(0, take=1)})
        expect(matches(page)).to_have_count(1)
        hit = match_in(page, "interview.wav")
        expect(hit).to_contain_text("A stranger scores this high in")

        start = server.client.search(clip(0, take=1)).hits[0].segments[0].start
        assert abs(start - TALK_STARTS) < 1
        listen(page)
        press(hit, "Play interview.wav")
        eventually(lambda: page.evaluate("played.length") == 2)
        first, second = page.evaluate("played")
        samples = soundfile.read(io.BytesIO(interview))[0]
        for piece, moment in ((first, start), (second, start + first["seconds"])):
            np.testing.assert_allclose(piece["opening"], samples[round(moment * RATE) :][:RATE], atol=1e-3)
        assert second["at"] >= first["at"] + first["seconds"] - 1e-9
        player = page.get_by_role("region", name="Player")
        assert TALK_STARTS - 1 <= int(player.locator("time").inner_text().removeprefix("0:")) <= 35
        press(player, "Close the player")

        press(hit, "This is…")
        answer(page, "Save", "guest")
        expect(hit.get_by_role("link", name="guest")).to_be_visible()
        page.get_by_label("A speaker's name").fill("Guest")
        page.keyboard.press("Enter")
        expect(title(page)).to_have_text("guest")
        expect(matches(page)).to_have_count(1)
        expect(match_in(page, "interview.wav")).to_be_visible()
