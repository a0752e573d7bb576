env_settings: {env_path: "gym:CartPole-v1", num_areas: 16}

default_settings:
  hyperparameters: {batch_size: 128, buffer_size: 2048, learning_rate: 1.5e-3, beta: 0.001, num_epoch: 5}
  network_settings: {hidden_units: 64, normalize: true}
  max_steps: 150000
  summary_freq: 15000
