env_settings:
  env_path: Hallway
  num_areas: 128

behaviors:
  Hallway:
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 0.001
      beta: 0.015
    network_settings:
      hidden_units: 64
      memory:
        sequence_length: 32
        memory_size: 64
    time_horizon: 64
    max_steps: 5000000
    summary_freq: 250000
    reward_signals:
      extrinsic:
        gamma: 0.99
      rnd:
        strength: 0.02
        gamma: 0.95
        network_settings:
          hidden_units: 32
          num_layers: 1
