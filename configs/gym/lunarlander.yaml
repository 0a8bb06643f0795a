# Needs: pip install "gymnasium[box2d]"
# trainer-learn configs/gym/lunarlander.yaml --run-id lander
env_settings: {env_path: "gym:LunarLander-v3", num_areas: 16}
default_settings:
  hyperparameters: {batch_size: 256, buffer_size: 2048, learning_rate: 2.0e-3, num_epoch: 5, lambd: 0.97}
  network_settings: {normalize: true, hidden_units: 64}
  reward_signals:
    extrinsic: {gamma: 0.997}
  max_steps: 300000
  time_horizon: 1000
  summary_freq: 30000
