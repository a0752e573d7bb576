env_settings:
  env_path: Visual3DBall
  num_areas: 16

behaviors:
  Visual3DBall:
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      learning_rate: 0.0005
      beta: 0.001
      shared_critic: true
    network_settings:
      hidden_units: 128
    time_horizon: 64
    max_steps: 400000
    summary_freq: 20000
