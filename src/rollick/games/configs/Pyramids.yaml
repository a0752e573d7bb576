env_settings:
  env_path: Pyramids
  num_areas: 128

behaviors:
  Pyramids:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.01
    network_settings:
      hidden_units: 128
    reward_signals:
      extrinsic:
        gamma: 0.99
      rnd:
        strength: 0.01
        network_settings:
          hidden_units: 64
    time_horizon: 128
    max_steps: 4000000
    summary_freq: 200000
