title: The default recipe
seeds: 5
cases:
  Push-T, published protocol:
    task: pusht
    protocol: &published {ending: published, episodes: 1000, gym: true}
    measures: [success, episode_score, training_seconds]
  Push-T, stopping itself:
    task: pusht
    protocol: {episodes: 1000, gym: true}
    measures: [stopped]
  Push-T from 50 demonstrations:
    task: pusht
    demonstrations: 50
    protocol: *published
    measures: [success, episode_score]
  A, single path: {task: nav_single_path, measures: [stopped, training_seconds]}
  B, dual goal: {task: nav_dual_goal, measures: &routes [stopped, route_share, route_gap, training_seconds]}
  C, dual path: {task: nav_dual_path, measures: *routes}
  C, disturbed:
    task: nav_dual_path
    protocol:
      disturbances: &disturbances {delay: 0.15, noise: 0.02, acceleration: 2, loss: 0.1}
    measures: [stopped]
  C, disturbed, at 0.22 m/s:
    task: nav_dual_path
    protocol: {disturbances: *disturbances, max_speed: 0.22}
    measures: [stopped]
rows:
  default:
    published:
      Push-T, published protocol: {success: 84.5, episode_score: 0.964}
notes:
  - Push-T runs in gym-pusht itself. The published figures are those of DOT (Larchenko 2025), the
    best that we know. Starts are seeds from 100000 on.
  - "Disturbed: 150 ms of delay, 2 cm of pose noise, 2 m/s² and 10% of messages lost, all together."
