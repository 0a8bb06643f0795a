# For the large sample: trainer-learn configs/body.yaml --env sample:body --run-id body
behaviors:
  Body:
    trainer_type: ppo
    hyperparameters:
      batch_size: 512
      buffer_size: 4096
      learning_rate: 1.0e-3
      lambd: 0.9
    network_settings:
      normalize: true
      hidden_units: 256
    reward_signals:
      extrinsic: {gamma: 0.9}
    max_steps: 400000
    summary_freq: 40000
