env_settings:
  env_path: 3DBall

behaviors:
  3DBall:
    trainer_type: auto
    max_steps: 30000
    summary_freq: 3000
