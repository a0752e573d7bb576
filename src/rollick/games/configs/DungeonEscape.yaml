env_settings:
  env_path: DungeonEscape
  num_areas: 64

behaviors:
  DungeonEscape:
    trainer_type: poca
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.01
    network_settings:
      hidden_units: 64
    time_horizon: 64
    max_steps: 3000000
    summary_freq: 150000
