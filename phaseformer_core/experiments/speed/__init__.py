"""The control step, timed beside other runtimes."""
