env_settings:
  env_path: 3DBallHard
  num_areas: 24

behaviors:
  3DBallHard:
    hyperparameters:
      batch_size: 256
      buffer_size: 24000  # A whole episode of each area, so that every update sees balls caught.
      learning_rate: 0.0005
      beta: 0.001
    network_settings:
      normalize: true
      hidden_units: 64
    time_horizon: 64
    max_steps: 2400000
    summary_freq: 120000
