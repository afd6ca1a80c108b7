"""Closed-loop episodes, their metrics and their pictures."""
