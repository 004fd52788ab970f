"""Step and draw a batch of MuJoCo states."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sb3_goalgan.arguments import check_count

try:
    import mujoco
    from mujoco import rollout
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("This env needs MuJoCo. Install the `mujoco` extra: pip install '.[mujoco]'") from error

IMAGE_SHAPE = (360, 480)
#: Every step starts at this time. MuJoCo answers divergence by silently resetting the state, and its clock with it.
_START_TIME = 1000.0


class Simulator:
    """``n_envs`` states of one model.

    :param model: Has no actuator state, so a state is (time, qpos, qvel)
    :param n_envs: States in the batch
    :param n_substeps: Physics steps for each control
    :param n_threads: Threads that share a batch
    """

    def __init__(self, model: mujoco.MjModel, n_envs: int, n_substeps: int, n_threads: int) -> None:
        n_threads = check_count("n_threads", n_threads)
        self.model = model
        self.n_substeps = check_count("frame_skip", n_substeps)
        self.states = np.zeros((n_envs, 1 + model.nq + model.nv))
        self.qpos = self.states[:, 1 : 1 + model.nq]
        self.qvel = self.states[:, 1 + model.nq :]
        self.sensors = np.zeros((n_envs, model.nsensordata))
        self._workspaces = [mujoco.MjData(model) for _ in range(n_threads)]
        # The caller takes a share of each batch. With MuJoCo's own pool it would sleep, and be slow to wake.
        self._steppers = [rollout.Rollout(nthread=0) for _ in range(n_threads)]
        self._helpers = ThreadPoolExecutor(max(1, n_threads - 1))
        self._renderer: mujoco.Renderer | None = None

    def step(self, controls: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Advance ``rows``, and return which of them diverged. Those keep their last good state."""
        before = self.states[rows]
        before[:, 0] = _START_TIME
        shape = (len(rows), self.n_substeps)
        states, sensors = np.empty((*shape, before.shape[1])), np.empty((*shape, self.model.nsensordata))
        held = np.repeat(controls.astype(np.float64)[:, None], self.n_substeps, axis=1)

        def step_share(thread: int) -> None:
            share = slice(*(-(-len(rows) * edge // n_shares) for edge in (thread, thread + 1)))
            self._steppers[thread].rollout(
                [self.model] * len(before[share]),
                [self._workspaces[thread]],
                before[share],
                held[share],
                nstep=self.n_substeps,
                state=states[share],
                sensordata=sensors[share],
                skip_checks=True,
            )

        n_shares = min(len(self._workspaces), len(rows))
        others = self._helpers.map(step_share, range(1, n_shares))
        step_share(0)
        list(others)
        after = states[:, -1]
        on_time = after[:, 0] > _START_TIME + (self.n_substeps - 0.5) * self.model.opt.timestep
        sound = on_time & (np.abs(after).max(1) < mujoco.mjMAXVAL)
        self.states[rows] = np.where(sound[:, None], after, before)
        self.sensors[rows] = np.where(sound[:, None], sensors[:, -1], 0)
        return ~sound

    def render(
        self,
        row: int,
        look_at: Sequence[float],
        distance: float,
        elevation: float,
        azimuth: float = 90.0,
        marker: tuple[Sequence[float], float] | None = None,
    ) -> np.ndarray:
        """Draw one state. ``marker`` is the centre and radius of a translucent ball."""
        if self._renderer is None:
            self._renderer = mujoco.Renderer(self.model, *IMAGE_SHAPE)
        data = self._workspaces[0]
        data.qpos[:] = self.qpos[row]
        mujoco.mj_fwdPosition(self.model, data)
        camera = mujoco.MjvCamera()
        camera.lookat[:], camera.distance, camera.elevation, camera.azimuth = look_at, distance, elevation, azimuth
        self._renderer.update_scene(data, camera)
        if marker is not None:
            scene, (centre, radius) = self._renderer.scene, marker
            size, colour = np.full(3, radius), np.array([0.3, 0.8, 0.4, 0.4], dtype=np.float32)
            ball = int(mujoco.mjtGeom.mjGEOM_SPHERE)
            mujoco.mjv_initGeom(scene.geoms[scene.ngeom], ball, size, np.array(centre), np.eye(3).ravel(), colour)
            scene.ngeom += 1
        return self._renderer.render()

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None
