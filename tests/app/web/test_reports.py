import io
import zipfile

from playwright.sync_api import expect

from tests.app.web.steps import answer, press, saved
from tests.clips import clip
from tests.services.reports.conftest import fill, table

MARKUP = "<img src=x onerror=alert(1)> & #"


def export(page, button, format):
    press(page, button)
    page.get_by_label("Format").select_option(format)
    return saved(page, lambda: answer(page, "Download"))


def test_reports_and_downloads(client, page):
    fill(client).update_speaker("guest", new_name=MARKUP)
    page.get_by_role("link", name="Reports").click()
    talk = page.get_by_role("table", name="Talk time")
    expect(talk.locator("tbody td:first-child")).to_have_text(["host", MARKUP, "critic"])
    widths = [bar.bounding_box()["width"] for bar in page.locator(".talk-bars rect").all()]
    assert [round(17 * width / widths[0]) for width in widths] == [17, 15, 7]

    page.get_by_label("Split").select_option("month")
    expect(page.locator(".bar-name")).to_have_text(["2023-12", "2024-01", "2024-02", "No date"])
    name, content = saved(page, lambda: press(page, "Save talk time as CSV"))
    assert (name, table(content)[0]["month"]) == ("talk-time.csv", "2023-12")

    press(page, "Add a speaker")
    answer(page, "Add", name="critic")
    expect(talk.locator("tbody tr")).to_have_count(1)
    page.get_by_role("table", name="Who appears with whom").get_by_role("link", name="1", exact=True).click()
    together = page.get_by_role("table", name="Where they talk together")
    expect(together.get_by_role("link")).to_have_text(["second.wav"])
    rows = table(export(page, "Export appearances", "csv")[1])
    assert [row["speaker"] for row in rows] == ["host", "critic", "host"]

    together.get_by_role("link").click()
    name, content = export(page, "Export turns", "audacity")
    assert (name, content.splitlines()[0]) == ("second.txt", b"0.000\t5.000\thost")

    client.add(clip(2, 4), name="new.wav")
    page.goto("/#/recordings")
    expect(page.locator("li.row .aside").first).to_have_text("critic (suggested)")
    expect(page.locator("li.row .aside").nth(1)).to_have_text(MARKUP)
    page.goto("/#/recordings?meta.show=night")
    expect(page.locator("li.row")).to_have_count(1)
    assert [row["speaker"] for row in table(export(page, "Export turns", "csv")[1])] == ["host", MARKUP]

    page.goto("/#/speaker/critic")
    name, content = export(page, "Export appearances", "clips")
    assert name == "appearances critic.zip"
    assert zipfile.ZipFile(io.BytesIO(content)).namelist() == [
        "critic - second - 00h00m05s.wav",
        "critic - new - 00h00m00s.wav",
        "clips.csv",
    ]
