# A first-person shooter, from pixels. Needs: pip install vizdoom
# trainer-learn configs/gym/vizdoom.yaml --run-id doom
env_settings:
  env_path: "gym:vizdoom.gymnasium_wrapper:VizdoomBasic-v1"
  env_args: [frame_skip=8, screen_resolution=RES_160X120]
  num_areas: 8
  image_size: 60x45
  grayscale: true
default_settings:
  hyperparameters: {batch_size: 32, buffer_size: 512, num_epoch: 6, beta: 2.0e-2, lambd: 0.9}
  network_settings: {normalize: true, num_layers: 1, vis_encode_type: nature_cnn}
  reward_signals:
    extrinsic: {gamma: 0.9, strength: 0.01}
  max_steps: 30000
  summary_freq: 3000
