# Gravity grows as the agent gets better.
# trainer-learn configs/balance-curriculum.yaml --env sample:balance --run-id lessons
behaviors:
  Balance:
    hyperparameters: {batch_size: 256, buffer_size: 2048, learning_rate: 1.0e-3, beta: 1.0e-3}
    network_settings: {normalize: true}
    max_steps: 240000
    time_horizon: 1000
    summary_freq: 24000
environment_parameters:
  gravity:
    curriculum:
      - name: Moon
        value: 1.6
        completion_criteria: {behavior: Balance, measure: reward, threshold: 50, min_lesson_length: 12}
      - name: Earth
        value: 9.81
        completion_criteria: {behavior: Balance, measure: reward, threshold: 80, min_lesson_length: 12}
      - name: Anywhere
        value:
          sampler_type: uniform
          sampler_parameters: {min_value: 1, max_value: 20}
