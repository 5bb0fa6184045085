"""Users' text on a terminal."""

import logging

from voxseek.common.escaping import escaped as escaped


class EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escaped(super().format(record), keep="\n")
