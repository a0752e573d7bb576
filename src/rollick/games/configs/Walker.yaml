env_settings:
  env_path: Walker
  num_areas: 64

behaviors:
  Walker:
    hyperparameters:
      batch_size: 1024
      buffer_size: 8192
      learning_rate: 0.0005
      beta: 0.001
    network_settings:
      normalize: true
      hidden_units: 128
    time_horizon: 128
    max_steps: 10000000
    summary_freq: 500000
