# A poor config for sample:balance, and the ranges in which `trainer sweep` looks for a better one.
behaviors:
  Balance:
    hyperparameters:
      batch_size: 2048
      buffer_size: 8192
      learning_rate: 1.0e-5
    network_settings:
      normalize: true
    max_steps: 40000
    summary_freq: 4000

sweep:
  trials: 20
  episodes: 24
  ranges:
    learning_rate: {min: 1.0e-5, max: 1.0e-2}
    batch_size: [128, 512, 2048]
    buffer_size: {min: 2048, max: 16384}
    lambd: {min: 0.8, max: 0.99}
