"""`phaseformer study metaworld`: one recipe for Meta-World's 50 tasks, beside baselines.

The `study` has workers do the `jobs` that are not yet `saved`, and the `report` tabulates them.
"""
