# trainer-learn configs/gym/acrobot.yaml --run-id acrobot
env_settings: {env_path: "gym:Acrobot-v1", num_areas: 32}
default_settings:
  hyperparameters: {batch_size: 256, buffer_size: 2048, learning_rate: 1.0e-3, num_epoch: 6, beta: 0, lambd: 0.97}
  network_settings: {normalize: true, hidden_units: 128}
  max_steps: 300000
  summary_freq: 30000
