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
SURELY_ONE = 0.7  # by ACE; such pieces are embedded as one
SURELY_TWO = 0.15  # by ACE; such clusters show how alike impostors are to the network
ACE_BAR = 0.38
NETWORK_BAR = 0.5  # for the briefest clusters, which are seldom people of their own
LENGTH_RISE = 0.25  # of that bar, towards the longest
NARROWBAND_RISE = 0.2  # where both talk by telephone, which makes everyone sound alike to the network
IMPOSTOR_GAP = 0.15  # the least by which the bar clears the recording's impostors
NETWORK_WEIGHT = 0.8
CLEAR_MARGIN = 0.05  # a closer call waits for more speech to be embedded
DOUBTFUL_MARGIN = -0.15  # a remark with a lower one is probably by none of the voices

# What the segmentation's constraints add to a margin
MUST_LINK = 0.05
CANNOT_LINK = 0.15

# Seconds of solo speech
LEAST_PIECE = 0.6  # that is split off, clustered on its own, or reported as the only voice
LEAST_VOICE = 1.5  # beside others; a smaller cluster is a remark
HALF_RISE = 4.0  # of the smaller cluster, at which the network's bar has made half of its rise
SAMPLE = 3.0  # that is embedded to tell whose a cluster is
