title: "Push-T: score against time for one decision"
against: default recipe
figures: [seeds, pareto]
levels: {DOT (published; no time given): 0.964}
cases:
  Push-T:
    task: pusht
    protocol: {ending: published, episodes: 500}
    measures: [episode_score, success, decision_time, step_time, published_size_time, cuda_time]
rows:
  default recipe: {}
  MLP small: {recipe: paper_mlp_small}
  MLP-med wide:
    recipe: paper
    published:
      Push-T: {episode_score: 0.654, decision_time: 390}
  TF-med wide:
    recipe: paper_tf_med
    published:
      Push-T: {episode_score: 0.701, decision_time: 1260}
  TF-large:
    recipe: paper_tf_large
    published:
      Push-T: {episode_score: 0.696, decision_time: 2150}
  Diffusion:
    recipe: diffusion
    published_size: diffusion_published
    published:
      Push-T: {episode_score: 0.959, decision_time: 3456000}
  Diffusion DDIM:
    recipe: diffusion_ddim
    published_size: diffusion_ddim_published
  MIP:
    recipe: mip
    published_size: mip_published
    published:
      Push-T: {episode_score: 0.41, decision_time: 6900}
  ACT:
    recipe: act
    published_size: act_published
    published:
      Push-T: {episode_score: 0.924, decision_time: 5000}
  Streaming Flow:
    recipe: streaming_flow
    published_size: streaming_flow_published
    published:
      Push-T: {episode_score: 0.951, decision_time: 3500}
  Diffusion, our inputs: {recipe: diffusion_matched, against: Diffusion}
  Diffusion DDIM, our inputs: {recipe: diffusion_ddim_matched, against: Diffusion DDIM}
  MIP, our inputs: {recipe: mip_matched, against: MIP}
  ACT, our inputs: {recipe: act_matched, against: ACT}
  Streaming Flow, our inputs: {recipe: streaming_flow_matched, against: Streaming Flow}
notes:
  - Times are of the whole `Controller.step` on one thread, taken one policy at a time after all
    training has ended. A decision is a step that runs the network, and its time is the median; a
    method that plays 8 actions of a plan makes one every 8th step.
    The default recipe and the four backbones (with phase and
    the score penalty) run compiled, the backbones with int8 weights; baselines run in eager torch.
  - Published times are from the authors' machines, in eager torch. Streaming Flow's is for one
    action, and ours for all that a plan plays.
  - “Our inputs” are the default recipe's inputs and augmentation.
  - Published figures are the paper's, at full size, except ACT's score (from DOT's report, Larchenko
    2025) and Streaming Flow's (from its own paper).
