title: What the demonstrations must vary
against: plain
figures: [seeds, rollouts]
cases:
  fixed:
    <<: &shared
      task: nav_dual_path
      protocol: {ending: published}
      measures: [success, collisions, route_share]
    changes:
      simulator: &fixed
        start_spread: [0, 0]
        waypoint_spread: 0
        goal_spread: 0
        goal_heading: 1.5707963267948966
  +path noise:
    <<: *shared
    changes: {simulator: {<<: *fixed, waypoint_spread: 0.3}}
  +start noise:
    <<: *shared
    changes: {simulator: {<<: *fixed, start_spread: [0.08, 0.05]}}
  dual path: *shared
rows:
  plain:
    recipe: paper
    changes: {phase: {enabled: false}, score: {weight: 0}}
    published:
      fixed: {success: 0}
      +path noise: {success: 0}
      +start noise: {success: 60}
      dual path: {success: 62.5}
  +score:
    recipe: paper
    changes: {phase: {enabled: false}}
    published:
      fixed: {success: 0}
      +path noise: {success: 0}
      +start noise: {success: 97}
      dual path: {success: 86.5}
  +phase:
    recipe: paper
    changes: {score: {weight: 0}}
    published:
      fixed: {success: 0}
      +path noise: {success: 0}
      +start noise: {success: 79}
      dual path: {success: 72.5}
  +both:
    recipe: paper
    published:
      fixed: {success: 0}
      +path noise: {success: 0}
      +start noise: {success: 95}
      dual path: {success: 88.7}
  default: {}
  # Whether a policy gets off the ridge at a fork depends on how it was fitted. These rows are left
  # out under a budget that keeps the published optimiser.
  plain, Adam:
    recipe: paper
    changes: {phase: {enabled: false}, score: {weight: 0}, training: &adam {optimiser: adamw, learning_rate: 1e-3}}
  +score, Adam: {recipe: paper, changes: {phase: {enabled: false}, training: *adam}, against: +score}
  +phase, Adam: {recipe: paper, changes: {score: {weight: 0}, training: *adam}, against: +phase}
  +both, Adam: {recipe: paper, changes: {training: *adam}, against: +both}
notes:
  - Policies start as their demonstrations do. In “fixed” and “+path noise” that is one pose, so a
    seed either always succeeds or never does. Every row runs for exactly 50 steps, with no guards.
