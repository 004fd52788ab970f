"""As train_sacx.py, for the zoo's `enjoy`."""

from rl_zoo3 import ALGOS
from rl_zoo3.enjoy import enjoy

from sb3_goalgan import SACX

ALGOS["sacx"] = SACX

if __name__ == "__main__":
    enjoy()
