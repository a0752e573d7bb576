behaviors:
  RollerBall:
    hyperparameters: {batch_size: 128, buffer_size: 1024, learning_rate: 2.0e-3}
    network_settings: {hidden_units: 64, normalize: true}
    reward_signals: {extrinsic: {gamma: 0.95}}
    max_steps: 25000
    summary_freq: 5000
