from playwright.sync_api import expect

from tests.app.web.steps import add_label, answer, press
from tests.services.ingest.test_catalogue import fill


def test_rough_dates_several_values_and_editing_all_that_was_found(client, page):
    fill(client)
    page.goto("/#/recording/year")
    expect(page.get_by_text("Recorded 1990")).to_be_visible()
    press(page, "Edit")
    expect(page.get_by_label("Recorded on")).to_have_value("1990")
    page.get_by_label("Recorded on").fill("April 1990")
    add_label(page.get_by_role("dialog"), "topic", "Radio")
    answer(page, "Save")
    edited = client.recording("year")
    assert (edited.recorded_at.month, edited.date_precision) == (4, "month")
    assert edited.metadata == {"topic": ["War", "Peace", "Radio"], "box": "7"}

    page.goto("/#/recordings")
    expect(page.locator(".row")).to_have_count(3)
    expect(page.get_by_role("button", name="Edit all found")).to_be_hidden()
    press(page, "Filters")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Recorded to").fill("1990")
    add_label(dialog, "topic", "eac")
    expect(dialog.locator("datalist").last.locator("option")).to_have_attribute("value", "Peace")
    add_label(dialog, "topic", "ART")
    for match in dialog.get_by_label("Match").all():
        match.select_option("contains")
    answer(page, "Apply")
    expect(page.get_by_role("button", name="Remove the filter topic contains eac or ART")).to_be_visible()
    expect(page.locator(".row")).to_have_count(2)

    press(page, "Edit all found")
    dialog.get_by_label("Label", exact=True).fill("box")
    dialog.get_by_label("Value").fill("8")
    press(dialog, "Continue")
    expect(dialog.get_by_text("This changes 2 recordings")).to_be_visible()
    assert "box" not in client.recording("day").metadata
    answer(page, "Change them")
    assert [one.metadata["box"] for one in client.recordings().recordings] == [["7", "8"], "7", "8"]
