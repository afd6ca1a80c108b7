"""The nodes, and the process that runs them. Each `*_node.py` is the executable of that name."""
