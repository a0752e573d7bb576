env_settings:
  env_path: FoodCollector

behaviors:
  FoodCollector:
    trainer_type: auto
    max_steps: 200000
