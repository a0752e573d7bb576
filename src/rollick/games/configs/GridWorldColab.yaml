env_settings:
  env_path: GridWorldColab
  num_areas: 32

behaviors:
  GridWorld:
    hyperparameters:
      batch_size: 64
      buffer_size: 512
      learning_rate: 0.0005
      beta: 0.01
      num_epoch: 2
      shared_critic: true
    network_settings:
      hidden_units: 64
      num_layers: 1
    reward_signals:
      extrinsic:
        gamma: 0.9
    time_horizon: 5
    max_steps: 900000
    summary_freq: 45000

environment_parameters:
  numPlusGoals:
    curriculum:
    - name: Five
      value: 5
      completion_criteria: {behavior: GridWorld, measure: progress, threshold: 0.15}
    - name: Three
      value: 3
      completion_criteria: {behavior: GridWorld, measure: progress, threshold: 0.25}
    - name: Two
      value: 2
      completion_criteria: {behavior: GridWorld, measure: progress, threshold: 0.4}
    - {name: One, value: 1}
  numExGoals:
    curriculum:
    - name: Five
      value: 5
      completion_criteria: {behavior: GridWorld, measure: progress, threshold: 0.15}
    - name: Three
      value: 3
      completion_criteria: {behavior: GridWorld, measure: progress, threshold: 0.25}
    - name: Two
      value: 2
      completion_criteria: {behavior: GridWorld, measure: progress, threshold: 0.4}
    - {name: One, value: 1}
