"""Named speakers, and the people who recur."""
