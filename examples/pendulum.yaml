env_settings: {env_path: "gym:Pendulum-v1", num_areas: 4}

default_settings:
  trainer_type: sac
  hyperparameters: {batch_size: 128, learning_rate: 2.0e-3, steps_per_update: 2, tau: 0.02, init_entcoef: 0.2}
  network_settings: {hidden_units: 64, normalize: true}
  reward_signals: {extrinsic: {gamma: 0.98, strength: 0.2}}
  max_steps: 20000
  summary_freq: 2000
