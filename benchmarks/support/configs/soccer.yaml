# The values that Unity uses for SoccerTwos, over two updates.
behaviors:
  SoccerTwos:
    trainer_type: poca
    hyperparameters: {batch_size: 2048, buffer_size: 20480, learning_rate_schedule: constant}
    network_settings: {hidden_units: 512}
    time_horizon: 1000
    max_steps: 50000
    summary_freq: 10000
    self_play: {save_steps: 50000, team_change: 200000, swap_steps: 2000}
