title: The navigation MLP, trained for as long as published
seeds: 3
against: plain
figures: [seeds, rollouts]
cases:
  fixed:
    task: nav_dual_path
    protocol: {ending: published, episodes: 1}
    measures: [success]
    changes:
      simulator: {start_spread: [0, 0], waypoint_spread: 0, goal_spread: 0, goal_heading: 1.5707963267948966}
  C dual path: {task: nav_dual_path, protocol: {ending: published}, measures: [success, collisions, mmd]}
rows:
  plain:
    recipe: paper
    changes:
      phase: {enabled: false}
      score: {weight: 0}
      training: &published {steps: 20000, batch: 2048, optimiser: adamw, learning_rate: 1e-3}
    published:
      fixed: {success: 0}
      C dual path: {success: 62.5, collisions: 23.2, mmd: 80}
  +score:
    recipe: paper
    changes: {phase: {enabled: false}, training: *published}
    cases: [C dual path]
    published:
      C dual path: {success: 86.5, collisions: 5.8, mmd: 43}
  +phase:
    recipe: paper
    changes: {score: {weight: 0}, training: *published}
    cases: [C dual path]
    published:
      C dual path: {success: 72.5, collisions: 12.2, mmd: 52}
  +both:
    recipe: paper
    changes: {training: *published}
    cases: [C dual path]
    published:
      C dual path: {success: 88.7, collisions: 5.2, mmd: 31}
notes:
  - This tells what the quick budget's short training changes. That budget still trains in bfloat16.
