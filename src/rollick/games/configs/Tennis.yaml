env_settings:
  env_path: Tennis
  num_areas: 128

behaviors:
  Tennis:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.005
    network_settings:
      normalize: true
      hidden_units: 128
    time_horizon: 64
    max_steps: 4000000
    summary_freq: 200000
    self_play:
      save_steps: 50000
      team_change: 200000
      swap_steps: 20000
