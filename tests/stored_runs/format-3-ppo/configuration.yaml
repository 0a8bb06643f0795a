default_settings: null
behaviors:
  Corridor:
    trainer_type: ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 256
      learning_rate: 0.0003
      learning_rate_schedule: linear
      beta: 0.005
      epsilon: 0.2
      lambd: 0.95
      num_epoch: 3
      beta_schedule: linear
      epsilon_schedule: linear
      shared_critic: false
    network_settings:
      normalize: true
      hidden_units: 8
      num_layers: 2
      vis_encode_type: simple
      memory:
        sequence_length: 8
        memory_size: 8
      goal_conditioning_type: hyper
      deterministic: false
    reward_signals:
      extrinsic:
        gamma: 0.99
        strength: 1.0
        network_settings:
          normalize: false
          hidden_units: 128
          num_layers: 2
          vis_encode_type: simple
          memory: null
          goal_conditioning_type: hyper
          deterministic: false
      rnd:
        gamma: 0.99
        strength: 0.01
        network_settings:
          normalize: false
          hidden_units: 8
          num_layers: 2
          vis_encode_type: simple
          memory: null
          goal_conditioning_type: hyper
          deterministic: false
        learning_rate: 0.0001
    init_path: null
    keep_checkpoints: 5
    even_checkpoints: false
    checkpoint_interval: 500000
    max_steps: 600
    time_horizon: 64
    summary_freq: 50000
    threaded: false
    self_play: null
    behavioral_cloning: null
env_settings:
  env_path: sample:corridor
  env_args: null
  host: null
  base_port: null
  num_envs: 1
  num_areas: 1
  timeout_wait: 60.0
  seed: 1
  float_image_order: null
  wait_for_play: false
  max_lifetime_restarts: null
  restarts_rate_limit_n: null
  restarts_rate_limit_period_s: null
engine_settings:
  width: 84
  height: 84
  quality_level: 5
  time_scale: 20.0
  target_frame_rate: -1
  capture_frame_rate: 60
  no_graphics: false
  no_graphics_monitor: false
environment_parameters: null
checkpoint_settings:
  run_id: format-3-ppo
  initialize_from: null
  resume: false
  checkpoint: null
  force: false
  inference: false
  results_dir: results
  autosave_seconds: 240.0
torch_settings:
  device: null
debug: false
