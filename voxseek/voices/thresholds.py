"""The numbers by which the second pass decides. docs/internals/voices.md says how they were chosen."""

# Chances, from the segmentation network
ANYONE_TALKS = 0.4
ANOTHER_TALKS = 0.5

# Log-odds, from the first pass
MUSIC = -1.5  # a piece with lower odds of being speech is nobody's: the network falls for violins and tones
LEAST_SPEECH = 1.5  # a whole voice's mean odds, which both passes go by
SPEECH_SHORTFALL = 2.8  # a cluster this far below the clearest voice is music that lay next to speech
SPLITTING = 2.5  # taken off the merge classifier's, where the network can undo a needless split

# Seconds of speech at which half of a vector is noise
ACE_HALF_NOISE = 4.2
NETWORK_HALF_NOISE = 1.2

# Corrected cosines. The margin of two clusters is a weighted mean of how far theirs pass the bars.
SURELY_ONE = 0.55  # by ACE; such pieces are embedded as one
SURELY_TWO = 0.15  # by ACE; such clusters show how alike impostors are to the network
ACE_BAR = 0.39
NETWORK_BAR = 0.68
NETWORK_WEIGHT = 0.65
CLEAR_MARGIN = 0.15  # a closer call waits for more speech to be embedded
USUAL_IMPOSTOR = 0.25  # by the network; where a recording's people are more or less alike than this,
ADAPTATION = 0.5  # its bar moves by this share of the difference

# What the segmentation's constraints add to a margin
MUST_LINK = 0.08
CANNOT_LINK = 0.15
BRIEF_LINK = 0.05  # more of either, over the smaller cluster's seconds: its cosines say little

# Seconds of solo speech
LEAST_PIECE = 0.6  # that is split off, clustered on its own, or reported as the only voice
LEAST_VOICE = 1.5  # beside others; a smaller cluster goes to the likeliest voice
SAMPLE = 3.0  # that is embedded to tell whose a cluster is
