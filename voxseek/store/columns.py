"""Whole-number columns as arrays. One string crosses the driver many times faster than as many rows."""

from typing import Any

import numpy as np
import sqlalchemy as sa

from voxseek.common.arrays import Ints


def integers(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> dict[str, Ints]:
    """By name, with the rows in no particular order. No value may be null."""
    columns = query.subquery().c
    joined = [sa.func.aggregate_strings(sa.cast(column, sa.Text), " ") for column in columns]
    texts = zip(columns.keys(), connection.execute(sa.select(*joined)).one(), strict=True)
    return {name: np.fromstring(text or "", np.int64, sep=" ") for name, text in texts}


def microseconds(seconds: sa.ColumnElement[float]) -> sa.Cast[int]:
    return sa.cast(sa.func.round(seconds * 1e6), sa.BigInteger)
