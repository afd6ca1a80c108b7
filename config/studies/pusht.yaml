title: Push-T
against: MLP +both
figures: [seeds, rollouts]
animated: [MLP +both, TF +both, default, Diffusion]
cases:
  full episodes:
    task: pusht
    protocol: {ending: published, episodes: 500}
    measures: &measures [episode_score, success, position_error, angle_error]
  where ρ first reads 1:
    task: pusht
    protocol: {ending: phase, episodes: 500}
    measures: *measures
rows:
  MLP plain:
    recipe: paper
    changes: {phase: {enabled: false}, score: {weight: 0}}
    published:
      full episodes: {episode_score: 0.483, success: 6}
  MLP +score:
    recipe: paper
    changes: {phase: {enabled: false}}
    published:
      full episodes: {episode_score: 0.537, success: 6}
  MLP +phase:
    recipe: paper
    changes: {score: {weight: 0}}
    published:
      full episodes: {episode_score: 0.596, success: 5}
  MLP +both:
    recipe: paper
    published:
      full episodes: {episode_score: 0.654, success: 5}
  TF plain:
    recipe: paper_tf_med
    changes: {phase: {enabled: false}, score: {weight: 0}}
    against: TF +both
    published:
      full episodes: {episode_score: 0.556, success: 8}
  TF +score:
    recipe: paper_tf_med
    changes: {phase: {enabled: false}}
    against: TF +both
    published:
      full episodes: {episode_score: 0.591, success: 9}
  TF +phase:
    recipe: paper_tf_med
    changes: {score: {weight: 0}}
    against: TF +both
    published:
      full episodes: {episode_score: 0.644, success: 3}
  TF +both:
    recipe: paper_tf_med
    published:
      full episodes: {episode_score: 0.701, success: 4}
  default: {}
  Diffusion:
    recipe: diffusion
    published_size: diffusion_published
    cases: [full episodes]
    published:
      full episodes: {episode_score: 0.959, success: 43}
  Diffusion DDIM:
    recipe: diffusion_ddim
    published_size: diffusion_ddim_published
    cases: [full episodes]
  MIP:
    recipe: mip
    published_size: mip_published
    cases: [full episodes]
    published:
      full episodes: {episode_score: 0.41, success: 2}
  ACT:
    recipe: act
    published_size: act_published
    cases: [full episodes]
    published:
      full episodes: {episode_score: 0.924, success: 68}
  Streaming Flow:
    recipe: streaming_flow
    published_size: streaming_flow_published
    cases: [full episodes]
    published:
      full episodes: {episode_score: 0.951}
  Diffusion, our inputs: {recipe: diffusion_matched, against: Diffusion, cases: [full episodes]}
  Diffusion DDIM, our inputs: {recipe: diffusion_ddim_matched, against: Diffusion DDIM, cases: [full episodes]}
  MIP, our inputs: {recipe: mip_matched, against: MIP, cases: [full episodes]}
  ACT, our inputs: {recipe: act_matched, against: ACT, cases: [full episodes]}
  Streaming Flow, our inputs: {recipe: streaming_flow_matched, against: Streaming Flow, cases: [full episodes]}
notes:
  - MLP is MLP-med wide, and TF is TF-med wide. Episodes run in the built-in simulator with no
    guards, and end at the first success or after 300 steps. Errors are of the block's centre and
    angle at that end. Baselines estimate no phase, so they have full episodes only.
  - “Our inputs” are the default recipe's inputs and augmentation.
  - Published figures are the paper's, at full size, except ACT's score (from DOT's report, Larchenko
    2025) and Streaming Flow's (from its own paper).
