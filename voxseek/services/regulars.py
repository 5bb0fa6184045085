"""The people who recur in an archive, found without any sample."""

from voxseek.services.core import Service


class Regulars(Service):
    pass
