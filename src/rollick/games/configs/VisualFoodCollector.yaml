env_settings:
  env_path: VisualFoodCollector
  num_areas: 8

behaviors:
  VisualFoodCollector:
    hyperparameters:
      batch_size: 256
      buffer_size: 4096
      learning_rate: 0.0005
      beta: 0.005
      shared_critic: true
    network_settings:
      hidden_units: 128
      num_layers: 1
    time_horizon: 64
    max_steps: 400000
    summary_freq: 20000
