"""Goal GAN as Florensa et al. 2018 publish it, and their ablation that fits the GAN to all goals."""

from typing import Any

import numpy as np

from sb3_goalgan.samplers.goal_gan import GoalGANSampler


class PaperGANSampler(GoalGANSampler):
    """Goal GAN as published: it starts from visited states and then learns from labels alone."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"frontier": 0.0, "start": "visited", "archive_spacing": 1.0, **options})


class AllGoalsGANSampler(PaperGANSampler):
    """The published method with every goal labelled positive, so that only the noise on goals spreads them."""

    def is_positive(self, success_rates: np.ndarray) -> np.ndarray:
        return np.ones(len(success_rates), dtype=bool)
