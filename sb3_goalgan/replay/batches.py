"""Several batches made at once, since each call into NumPy or torch costs more than its arithmetic."""

import torch as th
from stable_baselines3.common.type_aliases import DictReplayBufferSamples


class FeaturedObservations(dict[str, th.Tensor]):
    """Observations with the policy's features of them, if it can share those between its networks."""

    features: th.Tensor | None = None

    def __setitem__(self, key: str, value: th.Tensor) -> None:
        self.features = None
        super().__setitem__(key, value)

    def split(self, size: int) -> list["FeaturedObservations"]:
        columns = (rows.split(size) for rows in self.values())
        parts = [FeaturedObservations(zip(self, values, strict=True)) for values in zip(*columns, strict=True)]
        for part, features in zip(parts, () if self.features is None else self.features.split(size), strict=False):
            part.features = features
        return parts


def split(samples: DictReplayBufferSamples, size: int) -> list[DictReplayBufferSamples]:
    n_batches = len(samples.actions) // size
    fields = ([None] * n_batches if field is None else field.split(size) for field in samples)  # type: ignore[union-attr]
    return [DictReplayBufferSamples(*batch) for batch in zip(*fields, strict=True)]
