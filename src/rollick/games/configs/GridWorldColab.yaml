env_settings:
  env_path: GridWorldColab
  num_areas: 32

behaviors:
  GridWorld:
    hyperparameters:
      batch_size: 64
      buffer_size: 512
      learning_rate: 0.0007
      beta: 0.01
      num_epoch: 2
    network_settings:
      hidden_units: 64
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.9
    time_horizon: 8
    max_steps: 200000
    summary_freq: 10000
