"""Pictures for TensorBoard."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from stable_baselines3.common.logger import Image, Logger, TensorBoardOutputFormat

from sb3_goalgan.pictures.plots import to_pixels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: After a picture, the next waits this many times as long as it took to draw: at most 0.5% of the run.
_PATIENCE = 200


class PictureLog:
    """Records figures under one tag, as often as is cheap, and only if TensorBoard is there to show them."""

    def __init__(self, tag: str) -> None:
        self.tag = tag
        self._not_before = 0.0
        self._warm = False

    def record(self, logger: Logger, draw: "Callable[[], Figure]", *, force: bool = False) -> None:
        started = time.perf_counter()
        wanted = force or started >= self._not_before
        if wanted and any(isinstance(output, TensorBoardOutputFormat) for output in logger.output_formats):
            logger.record(self.tag, Image(to_pixels(draw()), "HWC"), exclude=("stdout", "log", "json", "csv"))
            # The first picture also pays for importing matplotlib.
            self._not_before = started + _PATIENCE * (time.perf_counter() - started) * self._warm
            self._warm = True
