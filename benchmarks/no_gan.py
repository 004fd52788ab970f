"""Our sampler without its GAN."""

from sb3_goalgan.samplers import GoalGANSampler


class Resampled(GoalGANSampler):
    """It draws from the positives that the GAN would have been fitted to. All else is as it was."""

    def _fit(self, positives, negatives):
        self._targets = positives
        return {}

    def _generate(self, n):
        return self.rng.choice(self._targets, n)
