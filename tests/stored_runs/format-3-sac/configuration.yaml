default_settings: null
behaviors:
  Balance:
    trainer_type: sac
    hyperparameters:
      batch_size: 32
      buffer_size: 50000
      learning_rate: 0.0003
      learning_rate_schedule: constant
      buffer_init_steps: 0
      tau: 0.005
      steps_per_update: 4.0
      save_replay_buffer: true
      init_entcoef: 1.0
      reward_signal_steps_per_update: 4.0
    network_settings:
      normalize: true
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
    self_play: null
    behavioral_cloning: null
env_settings:
  env_path: sample:balance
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
  run_id: format-3-sac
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
