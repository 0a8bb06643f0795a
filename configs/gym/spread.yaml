# PettingZoo: three agents learn to cover three landmarks without colliding. Needs: pip install mpe2
# trainer-learn configs/gym/spread.yaml --run-id spread
env_settings: {env_path: "python:mpe2.simple_spread_v4:parallel_env", num_areas: 16}
behaviors:
  agent:  # for agent_0, agent_1 and agent_2
    hyperparameters: {batch_size: 256, buffer_size: 2400, learning_rate: 1.0e-3, num_epoch: 5, lambd: 0.8}
    network_settings: {normalize: true}
    reward_signals:
      extrinsic: {gamma: 0.9}
    max_steps: 300000
    summary_freq: 30000
