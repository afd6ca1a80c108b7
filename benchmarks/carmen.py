"""Reads the CARMEN laser logs that the laser benchmarks share."""

import gzip

import numpy as np

NO_RETURN = 40.0  # m


def read_log(path):
    """The poses (scans, 3), and each scan's returns (n, 2) in m."""
    with gzip.open(path, "rt") as log:
        lines = [line.split() for line in log if line.startswith("FLASER")]
    beams = int(lines[0][1])
    rows = np.array([line[2 : beams + 5] for line in lines], float)
    angles = np.pi * (np.arange(beams) / beams - 0.5)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    return rows[:, beams:], [(r[:, None] * rays)[r < NO_RETURN] for r in rows[:, :beams]]
