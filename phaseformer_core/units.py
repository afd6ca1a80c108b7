"""The units that a user may give for the columns of a table."""

from typing import Literal, get_args

Length = Literal["", "m", "cm", "mm", "in", "ft"]
Angle = Literal["", "rad", "deg"]
Time = Literal["", "s", "ms", "us", "ns", "days"]  # A spreadsheet counts its dates in days.

#: By quantity. A blank one is not given.
UNITS = {"length": get_args(Length)[1:], "angle": get_args(Angle)[1:], "time": get_args(Time)[1:]}
