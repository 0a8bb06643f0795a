# For the entity sample: trainer-learn configs/forage.yaml --env sample:forage --run-id forage
behaviors:
  Forage:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 1024
      learning_rate: 1.0e-3
      lambd: 0.9
    network_settings:
      hidden_units: 32
      goal_conditioning_type: hyper
    reward_signals:
      extrinsic: {gamma: 0.95}
    max_steps: 100000
    summary_freq: 10000
