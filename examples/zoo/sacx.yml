# python examples/zoo/train_sacx.py --algo sacx --env sb3_goalgan/Lift-v0 --conf-file examples/zoo/sacx.yml
sb3_goalgan/Lift-v0:
  n_timesteps: 80000
  n_envs: 8
  policy: MlpPolicy
  scheduler: learned
