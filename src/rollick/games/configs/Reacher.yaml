env_settings:
  env_path: Reacher
  num_areas: 64

behaviors:
  Reacher:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.001
    network_settings:
      normalize: true
      hidden_units: 128
    time_horizon: 64
    max_steps: 3000000
    summary_freq: 150000
