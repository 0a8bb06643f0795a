default_settings: null
behaviors:
  Blue:
    trainer_type: poca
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
    network_settings:
      normalize: false
      hidden_units: 8
      num_layers: 2
      vis_encode_type: simple
      memory: null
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
    init_path: null
    keep_checkpoints: 5
    even_checkpoints: false
    checkpoint_interval: 500000
    max_steps: 600
    time_horizon: 64
    summary_freq: 50000
    threaded: false
    self_play:
      save_steps: 250
      team_change: 300
      swap_steps: 100
      window: 10
      play_against_latest_model_ratio: 0.5
      initial_elo: 1200.0
    behavioral_cloning: null
  Red:
    trainer_type: poca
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
    network_settings:
      normalize: false
      hidden_units: 8
      num_layers: 2
      vis_encode_type: simple
      memory: null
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
    init_path: null
    keep_checkpoints: 5
    even_checkpoints: false
    checkpoint_interval: 500000
    max_steps: 600
    time_horizon: 64
    summary_freq: 50000
    threaded: false
    self_play:
      save_steps: 250
      team_change: 300
      swap_steps: 100
      window: 10
      play_against_latest_model_ratio: 0.5
      initial_elo: 1200.0
    behavioral_cloning: null
env_settings:
  env_path: sample:soccer
  env_args:
  - --behavior
  - Blue,Red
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
environment_parameters:
  wind:
    curriculum:
    - name: calm
      value:
        sampler_type: constant
        sampler_parameters:
          seed: -1
          value: 0.0
      completion_criteria:
        behavior: Blue
        measure: progress
        min_lesson_length: 0
        signal_smoothing: true
        threshold: 0.5
        require_reset: false
    - name: breeze
      value:
        sampler_type: constant
        sampler_parameters:
          seed: -1
          value: 1.0
      completion_criteria: null
checkpoint_settings:
  run_id: format-3-poca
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
