"""Makes a task from demonstrations that have none.

`bag_signals` and `table_signals` find what was recorded, `draft` pairs commands with states,
`proposal` reads the data with that draft to set its limits, and `task_text` writes the file.
"""
