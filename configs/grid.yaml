# For the camera sample: trainer-learn configs/grid.yaml --env sample:grid --run-id grid
behaviors:
  Grid:
    trainer_type: ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 512
      learning_rate: 5.0e-4
      beta: 1.0e-2
    network_settings:
      num_layers: 1
      vis_encode_type: simple
    reward_signals:
      extrinsic: {gamma: 0.9}
    max_steps: 60000
    time_horizon: 5
    summary_freq: 6000
