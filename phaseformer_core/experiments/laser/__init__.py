"""`phaseformer study laser`: routes on drifting wheels with a laser, judged by the ground truth.

Each of `cases` lays out `floors`, and asks a `bench` to teach their routes and for a `run` of them.
The jobs of the `study` are done and tabulated as those of `routes` are.
"""
