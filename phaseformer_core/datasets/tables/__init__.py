"""Formats that hold rows of named columns: CSV, LeRobot and robomimic.

A format gives a `Table`. `conversion` runs the steps: `names` says what a column's name means,
`matching` finds the task's columns, `units` scales them, and `timeline` makes episodes of the rows.
"""
