title: The default recipe, one ingredient at a time
seeds: 3
against: full recipe
cases:
  published protocol:
    table: Push-T
    task: pusht
    protocol: {ending: published, episodes: 500, first_seed: 0}
    measures: [success, duration]
  default protocol: {table: Push-T, task: pusht, protocol: {episodes: 500, first_seed: 0}, measures: [stopped]}
  A: {table: Navigation, task: nav_single_path, protocol: &tuning {first_seed: 0}, measures: [stopped]}
  C: {table: Navigation, task: nav_dual_path, protocol: *tuning, measures: [stopped, route_gap]}
  C disturbed:
    table: Navigation
    task: nav_dual_path
    protocol: {first_seed: 0, disturbances: {delay: 0.15, noise: 0.02, acceleration: 2, loss: 0.1}}
    measures: [stopped]

# A row is left out wherever its changes leave the recipe as it is.
rows:
  full recipe: {}
  no tracks: {recipe: trackless, cases: [A, C, C disturbed]}
  no phase: {changes: {phase: {enabled: false}}}
  no score penalty: {changes: {score: {weight: 0}}}
  no corrective tube: {changes: {augmentation: {tube: 0}}}
  squared error for L1: {changes: {training: {loss: mse}}}
  linear clock: {changes: {phase: {clock: linear}}, cases: [A, C, C disturbed]}
  no end goals: {changes: {augmentation: {end_goals: false}}}
  no hindsight goals: {changes: {augmentation: {hindsight: 0}}}
  no mirror: {changes: {augmentation: {mirror: false}}}
  no history: {changes: {inputs: {history: 0}}}
  no close-up of the goal: {changes: {inputs: {fine: []}}}
  no skipping on a stall: {changes: {actions: {patience: null}}}
  AdamW for Muon: {changes: {training: {optimiser: adamw}}}
  world frame:
    changes: {inputs: {relative: false}}
    cases: &pusht [published protocol, default protocol]
  one action for a chunk: {changes: {actions: {chunk: 1}}, cases: *pusht}
  Phaseformer backbone:
    changes: {network: {backbone: phaseformer, width: 64, depth: 2}}
    cases: *pusht
notes:
  - Starts are seeds from 0 on, the ones that settings were chosen on.
  - Push-T runs in the built-in simulator. An empty cell marks an ingredient that the recipe does
    not use on that task.
