"""`phaseformer study routes`: everyday routes, beside pure pursuit of one demonstration.

Each of `cases` lays out `layouts`, and asks a `bench` for demonstrations and for runs of a `drive`.
`report` has workers do a `study`'s jobs for each contender and seed, and tabulates the `figures`.
"""
