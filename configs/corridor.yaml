# For the memory sample: trainer-learn configs/corridor.yaml --env sample:corridor --run-id corridor
behaviors:
  Corridor:
    trainer_type: ppo
    hyperparameters:
      batch_size: 256
      buffer_size: 1024
      learning_rate: 1.0e-3
      beta: 3.0e-2  # with less, some seeds settle on always turning one way
    network_settings:
      hidden_units: 64
      memory:
        sequence_length: 32  # long enough to reach from the sign to the turn
        memory_size: 64
    max_steps: 40000
    summary_freq: 4000
