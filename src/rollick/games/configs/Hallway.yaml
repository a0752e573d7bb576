env_settings:
  env_path: Hallway
  num_areas: 128

behaviors:
  Hallway:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.001
      beta: 0.02
    network_settings:
      hidden_units: 64
      memory:
        sequence_length: 32
        memory_size: 64
    time_horizon: 64
    max_steps: 4000000
    summary_freq: 200000
