# python -m rl_zoo3.train --algo sac --env PointMaze_UMaze-v3 --gym-packages gymnasium_robotics --conf-file examples/zoo/sac.yml
# python -m rl_zoo3.enjoy --algo sac --env PointMaze_UMaze-v3 --gym-packages gymnasium_robotics --folder logs
PointMaze_UMaze-v3:
  n_timesteps: 100000
  policy: MultiInputPolicy
  env_wrapper: sb3_goalgan.GoalWrapper
  callback:
    - sb3_goalgan.GoalGANCallback:
        r_min: 0.1
        r_max: 0.9
  train_freq: 4
  gamma: 0.98
