"""Running an archive: status, keys, erasure, backups and housekeeping."""
