env_settings:
  env_path: Match3VectorObs
  num_areas: 64

behaviors:
  Match3VectorObs:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.005
    network_settings:
      hidden_units: 128
    reward_signals:
      extrinsic:
        gamma: 0.5
    time_horizon: 16
    max_steps: 2000000
    summary_freq: 100000
