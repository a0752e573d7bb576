env_settings:
  env_path: PushBlockCollab
  num_areas: 32

behaviors:
  PushBlockCollab:
    trainer_type: poca
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.01
      num_epoch: 2
    network_settings:
      hidden_units: 64
    time_horizon: 64
    max_steps: 2000000
    summary_freq: 100000
