# trainer-learn configs/gym/cartpole.yaml --run-id cartpole
env_settings: {env_path: "gym:CartPole-v1", num_areas: 32}
default_settings:
  hyperparameters: {batch_size: 256, buffer_size: 1024, learning_rate: 2.0e-3, num_epoch: 8}
  network_settings: {normalize: true, hidden_units: 64}
  reward_signals:
    extrinsic: {gamma: 0.98}
  max_steps: 40000
  summary_freq: 20000
