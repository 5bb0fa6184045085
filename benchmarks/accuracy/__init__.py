"""The accuracy tables of the manual, from speech that a reader has."""
