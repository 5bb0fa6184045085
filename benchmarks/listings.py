"""`status` and pages of recordings in a large archive, in milliseconds through the library.

    python -m benchmarks.listings [--recordings N] [--database URL] [--keep FOLDER] [--json]

The rows are written by SQL, and have no audio or prints. `--database` names an empty PostgreSQL database.
Seven in ten recordings have a date, which rises with the order of import but for one in a hundred.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.timing import lines, typical
from voxseek.archive import Archive

_BATCH = 50_000
_PAGE = 50  # as the web page asks
_NUMBERS = """
    WITH RECURSIVE numbers (n) AS (SELECT CAST({} AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < {})
"""
# Keys come from one counter, so those of recordings have gaps. Dates run from 2000 to 2020.
_RECORDINGS = """
    INSERT INTO recordings (key, id, is_sample, name, folded_name, status, metadata, recorded_at, created_at,
        digest, offline, seconds, channels, damage)
    SELECT 4 * n, 'id' || n, false, name, name, 'ready', '{{}}', CASE WHEN n % 10 < 7 THEN date END, 0,
        'sound:' || n, false, 10, 1, '[]'
    FROM (
        SELECT n, CASE n % 3 WHEN 0 THEN 'news' WHEN 1 THEN 'call' ELSE 'interview' END
            || ' ' || (2000 + 20 * (n - 1) / {total})
            || ' tape ' || (1000000 + n * 7919 % {total}) || '.wav' AS name,
            946684800 + 631152000.0 * (CASE WHEN n % 100 = 0 THEN n * 7919 % {total} ELSE n END)
            / {total} AS date
        FROM numbers
    ) AS named
"""
_VOICES = """
    INSERT INTO voices (key, id, recording_key, model_id, slot, since, channel, seconds, segments, surest,
        print, neural_id)
    SELECT 4 * n + 1, 'voice' || n, 4 * n, model_id, n, 0, 0, 10, '[[0, 10]]', '[]', '', 'network'
    FROM numbers, archive
"""
_QUEUE = """
    INSERT INTO jobs (recording_key, kind, lane, queued_at, attempts, held_until)
    SELECT key, 'link', 7, key, 0, 0 FROM recordings WHERE key <= {}
"""


def run(archive: Archive, *statements: str) -> None:
    with archive.services.opener.open().database.write(migrating=True) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def fill(archive: Archive, total: int) -> None:
    for first in range(1, total + 1, _BATCH):
        numbers = _NUMBERS.format(first, min(total, first + _BATCH - 1))
        run(archive, numbers + _RECORDINGS.format(total=total), numbers + _VOICES)
    run(
        archive,
        f"UPDATE models SET voices = {total}",
        f"UPDATE archive SET recordings = {total}, last_key = {4 * total + 1}, neural_id = 'network',"
        " undated = (SELECT count(*) FROM recordings WHERE recorded_at IS NULL)",
    )
    if archive.settings.database:  # as autovacuum does in time
        with archive.services.opener.open().database.read() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")


def pages(total: int) -> dict[str, dict[str, Any]]:
    deep = str(3 * total)
    return {
        "first page": {},
        "deep page": {"cursor": deep},
        "name of one": {"name": f"tape {1_000_000 + total // 3}"},
        "name of none": {"name": "zebra"},
        "name of a third": {"name": "Interview"},
        "name of a third, deep page": {"name": "Interview", "cursor": deep},
        "name of a twentieth, far in": {"name": " 2015 tape"},
        "name of none, in two letters": {"name": "zz"},
        "a day": {"after": "2015-03-02", "before": "2015-03-03"},
        "a year, far in": {"after": "2015-01-01", "before": "2016-01-01"},
        "a year, newest first": {"after": "2003-01-01", "before": "2004-01-01", "newest_first": True},
        "a year, last page": {"after": "2003-01-01", "before": "2004-01-01", "cursor": str(4 * total - 4000)},
        "ten years, deep page": {"after": "2010-01-01", "cursor": deep},
        "dates of none": {"after": "2030-01-01"},
        "name of one, and dates": {"name": f"tape {1_000_000 + total // 3}", "after": "2000-01-01"},
    }


def measure(archive: Archive, total: int) -> dict[str, float]:
    def timed(action: Callable[[], object]) -> float:
        return typical(lambda _: action(), range(12))

    figures = {"status": timed(archive.status)}
    for name, options in pages(total).items():
        figures[name] = timed(partial(archive.recordings, limit=_PAGE, **options))
    run(archive, _QUEUE.format(4 * total // 10))
    figures["status, a tenth queued"] = timed(archive.status)
    run(archive, "DELETE FROM jobs")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--recordings", type=int, default=1_000_000)
    parser.add_argument("--database", help="default: SQLite")
    parser.add_argument("--keep", type=Path, help="a data folder that later runs use again")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    with (
        TemporaryDirectory(prefix="voxseek-bench-") as scratch,
        Archive(options.keep or scratch, database=options.database, neural="off") as archive,
    ):
        if not (found := archive.create().recordings(limit=1).recordings):
            fill(archive, options.recordings)
        elif found[0].id != "id1" or archive.status().voices != options.recordings:
            raise SystemExit("The archive is not this benchmark's, or has another size.")
        figures = {
            "recordings": options.recordings,
            "target_ms": 10,
            "ms": measure(archive, options.recordings),
        }
    print(json.dumps(figures) if options.json else "\n".join(lines(figures)))


if __name__ == "__main__":
    main()
