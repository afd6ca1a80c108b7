# The navigation, starts, pusht and pareto studies in about three core-hours in all.
# `changes` apply to a recipe, and `episodes` caps each of its evaluations. The default recipe runs
# as it is. The paper's networks keep their sizes, and train for less time at a higher rate.
# DDPM and DDIM share one training as long as they get the same changes.
robot_alone:
  seeds: 5
  recipes:
    paper:  # in a run this short, Adam leaves the variants with the score penalty underfitted
      changes:
        training: {steps: 1600, batch: 512, optimiser: muon, learning_rate: 0.01, bfloat16: true}
    diffusion: &diffusion {changes: {training: {steps: 1500}}, episodes: 256}
    diffusion_ddim: *diffusion
    diffusion_matched: *diffusion
    diffusion_ddim_matched: *diffusion
    act: &chunks {changes: {training: {steps: 1500}}, episodes: 256}
    act_matched: *chunks
    mip: &passes {changes: {training: {steps: 2000}}, episodes: 256}
    mip_matched: *passes
    streaming_flow: &stream {changes: {training: {steps: 1500}}, episodes: 256}
    streaming_flow_matched: *stream

with_objects:
  seeds: 3
  recipes:
    paper: &mlp
      changes:
        training: &short {steps: 8000, learning_rate: 2e-3, warmup: 0.05, average: 0, bfloat16: true}
    paper_mlp_small: *mlp
    paper_tf_med: &transformer
      changes: {training: {<<: *short, steps: 6500, batch: 128, learning_rate: 1e-3}}
    paper_tf_large: *transformer
    diffusion: &sampled {changes: {training: {steps: 7000}}, episodes: 200}
    diffusion_ddim: *sampled
    diffusion_matched: *sampled
    diffusion_ddim_matched: *sampled
    act: &act {changes: {training: {steps: 5000}}, episodes: 200}
    act_matched: *act
    mip: &mip {changes: {training: {steps: 6500}}}
    mip_matched: *mip
    streaming_flow: &flow {changes: {training: {steps: 6500}}, episodes: 200}
    streaming_flow_matched: *flow
