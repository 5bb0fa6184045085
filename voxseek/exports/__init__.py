"""Writers of the formats that other tools read, behind every interface."""
