"""Child processes, kernel compilation, logs and facts about the machine."""
