"""The database, which is the record, and the uploaded audio."""
