env_settings:
  env_path: Reacher

behaviors:
  Reacher:
    trainer_type: auto
    max_steps: 300000
