env_settings:
  env_path: WallJump
  num_areas: 128

behaviors:
  SmallWallJump: &shared
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.005
    network_settings:
      hidden_units: 128
    time_horizon: 64
    max_steps: 3000000
    summary_freq: 150000
  BigWallJump: *shared

environment_parameters:
  big_wall_height:
    curriculum:
    - name: Low
      value: 4
      completion_criteria: {behavior: BigWallJump, measure: progress, threshold: 0.15}
    - name: Higher
      value: 6
      completion_criteria: {behavior: BigWallJump, measure: progress, threshold: 0.3}
    - name: Nearly
      value: 7
      completion_criteria: {behavior: BigWallJump, measure: progress, threshold: 0.45}
    - {name: High, value: 8}
