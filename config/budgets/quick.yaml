# The navigation, starts, pusht and pareto studies in about two core-hours in all.
# `changes` apply to a recipe; `episodes` caps each evaluation. The default recipe runs as it is.
robot_alone:
  seeds: 5
  recipes:
    paper: {changes: {training: {steps: 3000, batch: 512, learning_rate: 3e-3, bfloat16: true}}}
    diffusion: &diffusion {changes: {training: {steps: 1800}}, episodes: 256}
    diffusion_ddim: *diffusion
    act: {changes: {training: {steps: 900}}, episodes: 256}
    mip: {changes: {training: {steps: 2500}}, episodes: 256}
    streaming_flow: {changes: {training: {steps: 2000}}, episodes: 256}
    diffusion_matched: *diffusion
    diffusion_ddim_matched: *diffusion
    act_matched: {changes: {training: {steps: 900}}, episodes: 256}
    mip_matched: {changes: {training: {steps: 2500}}, episodes: 256}
    streaming_flow_matched: {changes: {training: {steps: 2000}}, episodes: 256}
with_objects:
  seeds: 3
  recipes:
    paper: &mlp
      changes:
        training: &short {steps: 5000, learning_rate: 2e-3, warmup: 0.05, average: 0, bfloat16: true}
      episodes: 200
    paper_mlp_small: *mlp
    paper_tf_med: &transformer
      changes: {training: {<<: *short, steps: 4000, batch: 128, learning_rate: 1e-3}}
      episodes: 200
    paper_tf_large: *transformer
