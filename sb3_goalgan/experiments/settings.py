"""How a run uses the machine."""

from dataclasses import dataclass

from sb3_goalgan.arguments import check_count, check_number


@dataclass(frozen=True)
class Settings:
    """How a run uses the machine."""

    threads: int = 1
    """Threads for the physics and for torch. More help only while as many cores are idle."""
    device: str = "cpu"
    """The learner's torch device."""
    checkpoint_seconds: float = 60.0
    """Time between checkpoints."""
    progress_bar: bool = True
    """Show a progress bar."""

    def __post_init__(self) -> None:
        check_count("threads", self.threads)
        check_number("checkpoint_seconds", self.checkpoint_seconds)


def check_device(device: str) -> None:
    """Raise unless torch can compute there. SB3 would quietly take the CPU in place of a missing GPU."""
    import torch as th

    try:
        th.ones(1, device="cpu" if device == "auto" else device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ValueError(
            f"The device {device!r} cannot be used here: {str(error).splitlines()[0].rstrip('.')}. "
            "Give --device cpu, or auto for a GPU if there is one."
        ) from error
