default_settings:
  trainer_type: sac
  hyperparameters:
    batch_size: 32
    buffer_size: 100000
    buffer_init_steps: 500
    learning_rate: 5.0e-4
    steps_per_update: 1
    tau: 0.02
    init_entcoef: 0.05
    reward_steps: 5
    image_shift: 2
  network_settings: {hidden_units: 128, num_layers: 1}
  reward_signals:
    extrinsic: {gamma: 0.95}
  summary_freq: 1000
