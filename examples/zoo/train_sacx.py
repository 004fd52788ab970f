"""RL Zoo has no plug-ins for algorithms, so this adds SAC-X to its table and hands over."""

from rl_zoo3 import ALGOS
from rl_zoo3.train import train

from sb3_goalgan import SACX

ALGOS["sacx"] = SACX

if __name__ == "__main__":
    train()
