env_settings:
  env_path: DungeonEscape

behaviors:
  DungeonEscape:
    trainer_type: auto
    max_steps: 300000
