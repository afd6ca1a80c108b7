"""`phaseformer study arms`: the default recipe on MuJoCo, beside baselines and ablations.

The `study` has workers do the `jobs` of those `cases` that are not yet saved, and the `report`
tabulates them.
"""
