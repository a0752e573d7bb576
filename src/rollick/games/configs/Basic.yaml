env_settings:
  env_path: Basic
  num_areas: 16

behaviors:
  Basic:
    hyperparameters:
      batch_size: 64
      buffer_size: 512
      learning_rate: 2.0e-3
      beta: 0.01
    network_settings:
      hidden_units: 32
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.95
    time_horizon: 32
    max_steps: 40000
    summary_freq: 5000
