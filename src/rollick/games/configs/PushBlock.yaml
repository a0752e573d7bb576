env_settings:
  env_path: PushBlock
  num_areas: 128

behaviors:
  PushBlock:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.01
    network_settings:
      hidden_units: 128
    time_horizon: 64
    max_steps: 2000000
    summary_freq: 100000
