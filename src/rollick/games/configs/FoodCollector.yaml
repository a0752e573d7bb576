env_settings:
  env_path: FoodCollector
  num_areas: 16

behaviors:
  FoodCollector:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.005
    network_settings:
      hidden_units: 64
    time_horizon: 64
    max_steps: 1000000
    summary_freq: 50000
