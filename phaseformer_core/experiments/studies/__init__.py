"""Studies: many recipes, each trained with several seeds, evaluated and compared.

`study_file` reads a study and a budget, and `run_grid` lists their runs. `scheduler` has those that
`cache` lacks done by `train_and_evaluate`, in a `process_pool` or on a `ray_cluster`.
`output_folder` then writes `seed_statistics` as tables and plots.
"""
