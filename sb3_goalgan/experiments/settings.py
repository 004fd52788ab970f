"""How a run uses the machine."""

import os
from dataclasses import dataclass

from sb3_goalgan.arguments import check_count, check_number


@dataclass(frozen=True)
class Settings:
    """How a run uses the machine."""

    threads: int = min(2, os.cpu_count() or 1)
    """Threads for the physics and for torch."""
    device: str = "cpu"
    """The learner's torch device."""
    checkpoint_seconds: float = 60.0
    """Time between checkpoints."""
    progress_bar: bool = True
    """Show a progress bar."""

    def __post_init__(self) -> None:
        check_count("threads", self.threads)
        check_number("checkpoint_seconds", self.checkpoint_seconds)
