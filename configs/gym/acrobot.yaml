# trainer-learn configs/gym/acrobot.yaml --run-id acrobot
env_settings: {env_path: "gym:Acrobot-v1", num_areas: 32}
default_settings:
  hyperparameters: {batch_size: 256, buffer_size: 2048, learning_rate: 2.0e-3, num_epoch: 5, beta: 1.0e-3}
  network_settings: {normalize: true, hidden_units: 64}
  max_steps: 240000
  summary_freq: 24000
