# For the team sample: trainer-learn configs/soccer.yaml --env sample:soccer --run-id soccer --num-areas 64
behaviors:
  Soccer:
    trainer_type: poca
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 1.0e-3
      learning_rate_schedule: constant
      lambd: 0.9
    network_settings:
      normalize: true
    reward_signals:
      extrinsic: {gamma: 0.95}
    max_steps: 300000
    summary_freq: 30000
    self_play:
      save_steps: 20000
      team_change: 100000
      swap_steps: 2000
