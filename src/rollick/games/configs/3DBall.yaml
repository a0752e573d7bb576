env_settings:
  env_path: 3DBall
  num_areas: 64

behaviors:
  3DBall:
    hyperparameters:
      batch_size: 256
      buffer_size: 4096
      learning_rate: 0.001
      beta: 0.001
    network_settings:
      normalize: true
      hidden_units: 64
    time_horizon: 64
    max_steps: 640000
    summary_freq: 80000
