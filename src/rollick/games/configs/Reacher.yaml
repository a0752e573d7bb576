env_settings:
  env_path: Reacher
  num_areas: 64

behaviors:
  Reacher:
    hyperparameters:
      batch_size: 512
      buffer_size: 8192
      learning_rate: 0.0005
      beta: 0.005
    network_settings:
      normalize: true
      hidden_units: 128
    time_horizon: 64
    max_steps: 4000000
    summary_freq: 200000

environment_parameters:
  goal_size:
    curriculum:
    - name: Wide  # So that coming nearer pays. With the small goal alone, it may never find it.
      value: {sampler_type: uniform, sampler_parameters: {min_value: 5, max_value: 30}}
      completion_criteria: {behavior: Reacher, measure: progress, threshold: 0.25}
    - name: Narrow
      value: {sampler_type: uniform, sampler_parameters: {min_value: 3, max_value: 12}}
      completion_criteria: {behavior: Reacher, measure: progress, threshold: 0.5}
    - {name: Small, value: 5}
