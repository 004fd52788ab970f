# python examples/zoo/train_sacx.py --algo sacx --env sb3_goalgan/Lift-v0 --conf-file examples/zoo/sacx.yml
# python examples/zoo/enjoy_sacx.py --algo sacx --env sb3_goalgan/Lift-v0 --folder logs
sb3_goalgan/Lift-v0:
  n_timesteps: 80000
  n_envs: 8
  policy: MlpPolicy
  scheduler: rare
