from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.clips import clip
from voxseek.inputs import Erasure, Filter
from voxseek.store import recordings

day = partial(datetime, tzinfo=UTC)
INSTANT = timedelta(microseconds=1)
# The first moment of each date, and the first after it.
PERIODS = {
    "": None,
    "1990": (day(1990, 1, 1), day(1991, 1, 1)),
    "1960": (day(1960, 1, 1), day(1961, 1, 1)),
    "1990-01": (day(1990, 1, 1), day(1990, 2, 1)),
    "Dec 1990": (day(1990, 12, 1), day(1991, 1, 1)),
    "1990-01-01": (day(1990, 1, 1), day(1990, 1, 1) + INSTANT),
    "1990-12-31T18:00": (day(1990, 12, 31, 18), day(1990, 12, 31, 18) + INSTANT),
}
BOUNDS = st.none() | st.sampled_from(
    ["1960-06", "1990", "1990-01-01T12:00", "1990-02", "1990-12", "1990-12-31T18:00", "1991"]
)


def labels(*values, most):
    several = st.lists(st.sampled_from(values), min_size=1, max_size=3)
    return st.dictionaries(st.sampled_from("ab"), several, max_size=most)


HELD = partial(labels, "news", "Newsreel", "50%", "Straße", "")
PARTS = labels("EWS", "%", "_", "STRASSE", "reel", most=1)
DESCRIPTIONS = st.lists(st.tuples(st.sampled_from(list(PERIODS)), HELD(most=2)), min_size=3, max_size=3)
FILTERS = st.fixed_dictionaries(
    {"metadata": HELD(most=1), "contains": PARTS, "after": BOUNDS, "before": BOUNDS}
)


def test_masks_and_queries_agree_with_the_rules(archive):
    ids = [archive.add(clip(speaker, seconds=4)).id for speaker in range(3)]
    core = archive.services.opener.open()

    @settings(max_examples=40)
    @given(DESCRIPTIONS, st.lists(FILTERS, min_size=2, max_size=3))
    def check(descriptions, filters):
        for id, (date, held) in zip(ids, descriptions, strict=True):
            archive.update(id, recorded_at=date, metadata={"a": None, "b": None} | held)
        for key in "ab":
            used = Counter(value for _, held in descriptions for value in set(held.get(key, [])))
            assert {one.text: one.recordings for one in archive.metadata_in_use(key).suggestions} == used
        for options in filters:
            if options["after"] and options["before"] and options["after"] >= options["before"]:
                options["after"] = None
            for parts in ({}, {"contains": {}}, {"metadata": {}}, {"contains": {}, "metadata": {}}):
                compare(descriptions, options | parts)

    def compare(descriptions, options):
        wanted = Filter.checked(**options)
        after, before = wanted.after or day(1, 1, 1), wanted.before or day(9999, 1, 1)
        sure, unsure = [], 0
        for id, (date, held) in zip(ids, descriptions, strict=True):
            if all(
                set(values) & set(held.get(key, [])) for key, values in options["metadata"].items()
            ) and all(
                any(part.casefold() in value.casefold() for part in parts for value in held.get(key, []))
                for key, parts in options["contains"].items()
            ):
                period = PERIODS[date]
                if not wanted.by_date or (period and after <= period[0] and period[1] <= before):
                    sure.append(id)
                else:
                    unsure += not period or (period[0] < before and period[1] > after)
        [view] = core.scan_indexes.views()
        masked = set(view.slots.attribute("recording")[core.filters.allowed(view, wanted)].tolist())
        with core.database.read() as connection:
            found = recordings.ids_matching(connection, wanted)
            assert (list(found.values()), recordings.count_undated(connection, wanted)) == (sure, unsure)
            assert recordings.ids_matching(connection, Erasure.checked(**options)).keys() <= found.keys()
        assert (masked, core.filters.count_undated([view], wanted)) == (found.keys(), unsure)

    check()
