env_settings:
  env_path: PushBlock

behaviors:
  PushBlock:
    trainer_type: auto
    max_steps: 200000
