# SAC needs fewer steps than PPO, and more computing for each, so it suits slow games.
# trainer-learn configs/balance-sac.yaml --env sample:balance --run-id sac
behaviors:
  Balance:
    trainer_type: sac
    hyperparameters:
      batch_size: 64
      buffer_size: 60000
      steps_per_update: 10
      init_entcoef: 0.5
      save_replay_buffer: true
    network_settings:
      normalize: true
      hidden_units: 64
    max_steps: 60000
    summary_freq: 12000
