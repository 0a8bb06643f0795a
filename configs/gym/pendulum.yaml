# trainer-learn configs/gym/pendulum.yaml --run-id pendulum
env_settings: {env_path: "gym:Pendulum-v1", num_areas: 4}
default_settings:
  trainer_type: sac
  hyperparameters:
    batch_size: 128
    steps_per_update: 1
    learning_rate: 2.0e-3
    learning_rate_schedule: linear
    init_entcoef: 0.1
  network_settings: {normalize: true, hidden_units: 64}
  max_steps: 20000
  summary_freq: 4000
