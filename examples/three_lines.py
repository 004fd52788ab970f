from stable_baselines3 import DDPG
from stable_baselines3.common.env_util import make_vec_env

from sb3_goalgan import GoalGANCallback, GoalWrapper, recommended

env = make_vec_env("gymnasium_robotics:FetchPush-v4", 8, wrapper_class=GoalWrapper)
model = DDPG(env=env, **recommended(DDPG, env))
model.learn(35_000, callback=GoalGANCallback(), progress_bar=True)
