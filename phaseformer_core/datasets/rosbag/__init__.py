"""ROS bags, read and written without ROS.

`conversion` runs the steps: files → messages (`storage`) → a `Track` for each entity and each part
of the action (`collector`) → what a person drove (`takeovers`) → episodes (`episodes`).
`recording` writes the recorder's bags.
"""
