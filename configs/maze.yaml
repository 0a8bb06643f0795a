# For the sparse sample: trainer-learn configs/maze.yaml --env sample:maze --run-id maze
# Without curiosity the exit is never found. In its place, rnd with the same settings works too.
behaviors:
  Maze:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 1024
      learning_rate: 1.0e-3
      learning_rate_schedule: constant
      beta: 1.0e-2
    network_settings:
      hidden_units: 64
    reward_signals:
      extrinsic: {gamma: 0.99}
      curiosity:
        strength: 0.1
        gamma: 0.9
        learning_rate: 1.0e-3
        network_settings: {hidden_units: 64}
    max_steps: 120000
    time_horizon: 128
    summary_freq: 12000
