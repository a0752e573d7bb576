env_settings:
  env_path: Bouncer
  num_areas: 512

behaviors:
  Bouncer:
    hyperparameters:
      batch_size: 256
      buffer_size: 4096
      learning_rate: 0.001
      beta: 0.005
    network_settings:
      normalize: true
      hidden_units: 128
    reward_signals:
      extrinsic:
        gamma: 0.9
    time_horizon: 64
    max_steps: 1000000
    summary_freq: 50000
