"""Reports on named speakers, and exports of turns."""
