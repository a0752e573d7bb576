env_settings:
  env_path: StrikersVsGoalie
  num_areas: 64

behaviors:
  Striker: &shared
    trainer_type: poca
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.005
    network_settings:
      hidden_units: 64
    time_horizon: 128
    max_steps: 2000000
    summary_freq: 100000
    self_play:
      save_steps: 50000
      team_change: 200000
      swap_steps: 20000
  Goalie: *shared
