default_settings:
  trainer_type: sac
  hyperparameters:
    batch_size: 16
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
    hidden_units: 4
    num_layers: 2
    vis_encode_type: simple
    memory:
      sequence_length: 4
      memory_size: 4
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
      strength: 1.0
      network_settings:
        normalize: false
        hidden_units: 4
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
  self_play:
    save_steps: 300
    team_change: 1500
    swap_steps: 2000
    window: 10
    play_against_latest_model_ratio: 0.5
    initial_elo: 1200.0
  behavioral_cloning: null
behaviors: {}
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
  max_lifetime_restarts: 10
  restarts_rate_limit_n: 1
  restarts_rate_limit_period_s: 60.0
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
  gravity:
    curriculum:
    - name: a
      value:
        sampler_type: constant
        sampler_parameters:
          seed: -1
          value: 9.0
      completion_criteria:
        behavior: Balance
        measure: progress
        min_lesson_length: 0
        signal_smoothing: true
        threshold: 0.5
        require_reset: false
    - name: b
      value:
        sampler_type: constant
        sampler_parameters:
          seed: -1
          value: 10.0
      completion_criteria: null
checkpoint_settings:
  run_id: ppo
  initialize_from: null
  resume: false
  force: false
  inference: false
  results_dir: results
torch_settings:
  device: null
debug: false
