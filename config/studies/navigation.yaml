title: Navigation
against: plain
figures: [seeds, rollouts, marginals]
cases:
  A single path:
    task: nav_single_path
    protocol: &published {ending: published}
    measures: [success, collisions, mmd]
  B dual goal:
    task: nav_dual_goal
    protocol: *published
    measures: &measures [success, collisions, route_share, mmd]
  C dual path: {task: nav_dual_path, protocol: *published, measures: *measures}
rows:
  plain:
    recipe: paper
    changes: {phase: {enabled: false}, score: {weight: 0}}
    published:
      A single path: {success: 86.0}
      B dual goal: {success: 85.2}
      C dual path: {success: 62.5, collisions: 23.2, mmd: 80}
  +score:
    recipe: paper
    changes: {phase: {enabled: false}}
    published:
      A single path: {success: 83.9}
      B dual goal: {success: 44.2}
      C dual path: {success: 86.5, collisions: 5.8, mmd: 43}
  +phase:
    recipe: paper
    changes: {score: {weight: 0}}
    published:
      A single path: {success: 85.8}
      B dual goal: {success: 92.5}
      C dual path: {success: 72.5, collisions: 12.2, mmd: 52}
  +both:
    recipe: paper
    published:
      A single path: {success: 85.3}
      B dual goal: {success: 93.8}
      C dual path: {success: 88.7, collisions: 5.2, mmd: 31}
  default: {}
  Diffusion:
    recipe: diffusion
    published_size: diffusion_published
    published:
      A single path: {success: 95.0}
      B dual goal: {success: 95.4}
      C dual path: {success: 97.7, collisions: 0.3, mmd: 1.3}
  Diffusion DDIM:
    recipe: diffusion_ddim
    published_size: diffusion_ddim_published
  MIP:
    recipe: mip
    published_size: mip_published
    published:
      A single path: {success: 66.5}
      B dual goal: {success: 95.7}
      C dual path: {success: 85.9, collisions: 8.9, mmd: 42}
  ACT:
    recipe: act
    published_size: act_published
    published:
      A single path: {success: 20.9}
      B dual goal: {success: 79.5}
      C dual path: {success: 73.3, collisions: 26.7, mmd: 116}
  Streaming Flow:
    recipe: streaming_flow
    published_size: streaming_flow_published
  Diffusion, our inputs: {recipe: diffusion_matched, against: Diffusion}
  Diffusion DDIM, our inputs: {recipe: diffusion_ddim_matched, against: Diffusion DDIM}
  MIP, our inputs: {recipe: mip_matched, against: MIP}
  ACT, our inputs: {recipe: act_matched, against: ACT}
  Streaming Flow, our inputs: {recipe: streaming_flow_matched, against: Streaming Flow}
notes:
  - Every row runs for exactly 50 steps, with no guards. Half of the demonstrations take the first
    route. MMD² is against 1,024 held-out demonstrations; n starts add up to 1,000 / n to it.
  - Our collisions count walls and every box. The published ones are the paper's obstacle hits.
  - “Our inputs” are the default recipe's inputs and augmentation.
