"""Facts about the machine that this process runs on."""

import os
from pathlib import Path

_NETWORK_FILESYSTEMS = {
    *("9p", "afpfs", "afs", "beegfs", "ceph", "cifs", "davfs", "glusterfs", "gpfs", "lustre", "ncpfs"),
    *("nfs", "nfs4", "smb3", "smbfs", "webdav", "ceph-fuse", "gcsfuse", "rclone", "s3fs", "sshfs"),
}


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def network_filesystem(path: Path) -> str | None:
    """The kind of network filesystem that holds `path`, or None for a local disk."""
    import psutil

    path = path.resolve()
    if path.drive.startswith("\\\\"):
        return "a Windows share"
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    # Of several mounts on one folder, the last is the one in use.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if mount is None:
        return None
    remote = mount.fstype.removeprefix("fuse.") in _NETWORK_FILESYSTEMS or "remote" in mount.opts.split(",")
    return mount.fstype if remote else None
