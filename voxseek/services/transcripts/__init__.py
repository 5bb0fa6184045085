"""Who said what: transcripts that users send, or keep beside their files."""
