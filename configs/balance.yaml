# For the balance sample: trainer-learn configs/balance.yaml --env sample:balance --run-id first
# To use it for your own game, replace "Balance" with the Behavior Name in your agent's Behavior Parameters.
behaviors:
  Balance:
    trainer_type: ppo
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate: 1.0e-3
      beta: 1.0e-3
      lambd: 0.95
    network_settings:
      normalize: true
      hidden_units: 128
      num_layers: 2
    max_steps: 240000
    time_horizon: 1000
    summary_freq: 24000
