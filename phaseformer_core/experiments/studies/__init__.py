"""Studies: many recipes, trained over several seeds and compared.

A study file and a budget (`study`) become runs (`runs`), which workers (`workers`) carry out
(`work`, `running`) into a cache (`cache`); their statistics (`results`) become tables and figures.
"""
