"""Demonstrations: reading, planning and diagnosing them."""
