title: The paper's networks with int8 and with float32 weights
cases:
  C dual path: {task: nav_dual_path, protocol: {ending: published}, measures: [success, collisions]}
  Push-T:
    task: pusht
    protocol: {ending: published, episodes: 500}
    measures: [episode_score, success]
against: MLP, int8
rows:
  MLP, int8: {recipe: paper}
  MLP, float32: {recipe: paper, changes: &wide {network: {precision: float32}}}
  TF, int8: {recipe: paper_tf_med, against: "TF, int8", cases: [Push-T]}
  TF, float32: {recipe: paper_tf_med, changes: *wide, against: "TF, int8", cases: [Push-T]}
notes:
  - Precision applies on saving, so both rows of a pair come from the same trained weights.
