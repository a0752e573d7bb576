env_settings:
  env_path: Sorter
  num_areas: 64

behaviors:
  Sorter:
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      learning_rate: 0.0005
      beta: 0.005
      num_epoch: 2
      shared_critic: true
    network_settings:
      hidden_units: 64
    time_horizon: 32
    max_steps: 3000000
    summary_freq: 100000

environment_parameters:
  num_tiles:
    curriculum:
    - name: Two
      value: 2
      completion_criteria: {behavior: Sorter, measure: progress, threshold: 0.2}
    - name: Five
      value: 5
      completion_criteria: {behavior: Sorter, measure: progress, threshold: 0.4}
    - name: Ten
      value: 10
      completion_criteria: {behavior: Sorter, measure: progress, threshold: 0.6}
    - {name: Twenty, value: 20}
