env_settings:
  env_path: SmallWallJump
  num_areas: 128

behaviors:
  SmallWallJump:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.005
    network_settings:
      hidden_units: 128
    time_horizon: 64
    max_steps: 1000000
    summary_freq: 50000
