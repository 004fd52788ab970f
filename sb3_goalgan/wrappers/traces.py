"""Look at an env without leaving a trace."""

import random
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager

import gymnasium as gym
import numpy as np

#: Wrappers that only keep records. They are known by name, since importing SB3's Monitor would import torch.
_RECORDERS = {"Monitor", "RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"}


def layers(env: gym.Env) -> Iterator[gym.Env]:
    """Yield every wrapper from the outside in, then the env itself."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env
    yield env


def note_random_streams(env: gym.Env) -> Callable[[], None]:
    """Return a function that puts back the global random streams, and every one that a layer of ``env`` holds."""
    env.np_random  # noqa: B018  # Gymnasium makes it on first use.
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    holders = [holder for layer in layers(env) for holder in (layer, *_spaces_of(layer))]
    streams = [
        (holder, name, stream, stream.bit_generator.state)
        for holder in holders
        for name, stream in vars(holder).items()
        if isinstance(stream, np.random.Generator)
    ]
    legacy = [(s, s.get_state()) for h in holders for s in vars(h).values() if isinstance(s, np.random.RandomState)]
    seed = env.unwrapped._np_random_seed

    def restore() -> None:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        env.unwrapped._np_random_seed = seed
        for old_stream, old_state in legacy:
            old_stream.set_state(old_state)
        for holder, name, stream, state in streams:
            stream.bit_generator.state = state
            setattr(holder, name, stream)

    return restore


@contextmanager
def unrecorded(wrapper: gym.Wrapper, but: Collection[str] = ()) -> Iterator[None]:
    """Within this block ``wrapper.env`` bypasses the layers that keep records, and running statistics stand still."""
    with ExitStack() as undo:
        for layer in reversed(list(layers(wrapper))[:-1]):
            assert isinstance(layer, gym.Wrapper)
            if _RECORDERS.difference(but) & {kind.__name__ for kind in type(layer.env).__mro__}:
                undo.callback(setattr, layer, "env", layer.env)
                layer.env = layer.env.env  # type: ignore[attr-defined]
            if getattr(layer, "update_running_mean", False):
                undo.callback(setattr, layer, "update_running_mean", True)
                layer.update_running_mean = False  # type: ignore[attr-defined]
        yield


@contextmanager
def traceless(wrapper: gym.Wrapper) -> Iterator[None]:
    """Resets and steps of ``wrapper.env`` within this block are not recorded, and use up no random numbers."""
    restore_streams = note_random_streams(wrapper)
    try:
        with unrecorded(wrapper):
            yield
    finally:
        restore_streams()


def _spaces_of(layer: gym.Env) -> list[gym.Space]:
    """Some envs draw their starts from a space."""
    return [value for value in vars(layer).values() if isinstance(value, gym.Space)]
