"""What an archive does, one module a job. `Archive` is their front door."""
