# For the sparse sample: trainer-learn configs/maze.yaml --env sample:maze --run-id maze
# Without curiosity, the exit is hardly ever found.
behaviors:
  Maze:
    trainer_type: ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 1024
      learning_rate: 1.0e-3
      learning_rate_schedule: constant
      beta: 3.0e-3
    network_settings:
      hidden_units: 64
    reward_signals:
      extrinsic: {gamma: 0.99}
      curiosity:
        strength: 0.3
        gamma: 0.9
        learning_rate: 3.0e-3
        network_settings: {hidden_units: 64}
    max_steps: 80000
    time_horizon: 128
    summary_freq: 8000
