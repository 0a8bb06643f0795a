# The pixel preset: the fewest steps, for a slow game that is seen as small pictures.
# A screen game gets these settings when it is given no config. docs/screen.md says what to change first.
default_settings:
  trainer_type: sac
  hyperparameters:
    batch_size: 32
    buffer_size: 100000
    buffer_init_steps: 500
    steps_per_update: 0.5  # in real time, or as many updates as the processor has time for
    learning_rate: 3.0e-4
    tau: 0.1
    init_entcoef: 0.1
    reward_steps: 3
    image_shift: 1
  network_settings: {vis_encode_type: standardized, num_layers: 1}
  reward_signals:
    extrinsic: {gamma: 0.97}
  summary_freq: 1000
  checkpoint_interval: 20000
