env_settings:
  env_path: 3DBall
  num_areas: 24  # With many more, episodes begin so seldom that it forgets how to catch the ball.

behaviors:
  3DBall:
    hyperparameters:
      batch_size: 128
      buffer_size: 8192
      learning_rate: 0.0005
      beta: 0.001
    network_settings:
      normalize: true
      hidden_units: 64
    time_horizon: 64
    max_steps: 240000
    summary_freq: 24000
