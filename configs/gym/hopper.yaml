# MuJoCo. Needs: pip install "gymnasium[mujoco]"
# trainer-learn configs/gym/hopper.yaml --run-id hopper
env_settings: {env_path: "gym:Hopper-v5", num_areas: 16}
default_settings:
  hyperparameters:
    batch_size: 256
    buffer_size: 1024
    learning_rate: 2.0e-3
    num_epoch: 8
    beta: 3.5e-2  # with less exploring, it settles for standing still or for one dive forward
  network_settings: {normalize: true, hidden_units: 64}
  reward_signals:
    extrinsic: {gamma: 0.993}
  max_steps: 300000
  time_horizon: 1000
  summary_freq: 30000
