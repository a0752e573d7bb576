# The values that Unity uses to imitate in PushBlock, with Pyramids' curiosity.
behaviors:
  PushBlock:
    trainer_type: ppo
    hyperparameters: {batch_size: 128, buffer_size: 2048, beta: 0.01}
    network_settings: {hidden_units: 256}
    reward_signals:
      extrinsic: {}
      gail: {strength: 0.01, demo_path: $SHARED/unity/demos/ExpertPushBlock.demo}
      curiosity: {strength: 0.02, network_settings: {hidden_units: 256}}
    behavioral_cloning: {demo_path: $SHARED/unity/demos/ExpertPushBlock.demo, steps: 50000}
    max_steps: 30000
    summary_freq: 10000
