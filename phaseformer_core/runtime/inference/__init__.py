"""Running a lowered network, with no torch."""
