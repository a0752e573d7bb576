env_settings:
  env_path: Worm

behaviors:
  Worm:
    trainer_type: auto
    max_steps: 400000
