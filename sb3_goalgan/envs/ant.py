"""Gymnasium's ant body, with the settings of Florensa et al. 2018."""

from collections.abc import Sequence
from importlib.resources import files

import numpy as np

from sb3_goalgan.envs.goal_task import Body, GoalTask
from sb3_goalgan.envs.layout import Arena, Layout, grid_points
from sb3_goalgan.envs.simulator import Simulator, mujoco
from sb3_goalgan.goals import GoalSpace

START_POSE = (0, 0, 0.55, 1, 0, 0, 0, 0, 1, 0, -1, 0, -1, 0, 1)
UPRIGHT_HEIGHTS = (0.3, 1.0)
WALL_HEIGHT = 1.0


def _quaternion_products() -> np.ndarray:
    """Return the map, shape (16, 9), from the products q_i q_j of a quaternion (w, x, y, z) to its rotation matrix."""
    identity, table = np.eye(3), np.zeros((4, 4, 3, 3))
    # R = (w^2 - v.v) I + 2 v v^T + 2 w [v]x
    table[range(4), range(4)] = np.multiply.outer([1, -1, -1, -1], identity)
    table[1:, 1:] += 2 * np.einsum("ia,jb->ijab", identity, identity)
    table[0, 1:] = 2 * np.cross(identity[None], identity[:, None])
    return table.reshape(16, 9)


_QUATERNION_PRODUCTS = _quaternion_products()


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    """Map unit quaternions, shape (n, 4), to matrices, row by row. SciPy's checks cost several times this."""
    return np.einsum("ni,nj->nij", quaternions, quaternions).reshape(-1, 16) @ _QUATERNION_PRODUCTS


def build_model(walls: np.ndarray, torque: float) -> mujoco.MjModel:
    spec = mujoco.MjSpec.from_file(str(files("gymnasium") / "envs/mujoco/assets/ant.xml"))
    # Four of the bodies have no joint. Merging them into the torso moves nothing, and saves a tenth of each step.
    spec.compiler.fusestatic = True
    spec.option.timestep = 0.02
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_RK4
    for actuator in spec.actuators:
        actuator.gear[0] = torque
    for x_low, y_low, x_high, y_high in walls:
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            pos=[(x_low + x_high) / 2, (y_low + y_high) / 2, WALL_HEIGHT / 2],
            size=[(x_high - x_low) / 2, (y_high - y_low) / 2, WALL_HEIGHT / 2],
            conaffinity=1,
            rgba=[0.25, 0.25, 0.3, 1],
        )
    for geom in spec.geoms:
        geom.solimp[:3] = [0.8, 0.8, 0.01]
    floor = spec.geom("floor")
    floor.material, floor.size, floor.rgba = "", [0, 0, 1], [0.5, 0.53, 0.5, 1]
    return spec.compile()


class Ant(Body):
    """It observes 15 positions, 14 velocities, the torso's rotation matrix row by row, and the torso's centre."""

    n_actions = 8
    n_observations = 41

    def __init__(self, simulator: Simulator, end_on_fall: bool) -> None:
        self.simulator = simulator
        self.end_on_fall = end_on_fall
        simulator.qpos[:] = START_POSE

    def reset(self, row: int) -> None:
        self.simulator.qpos[row], self.simulator.qvel[row] = START_POSE, 0

    def step(self, actions: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        diverged = self.simulator.step(actions, rows)
        heights, (lowest, highest) = self.simulator.qpos[rows, 2], UPRIGHT_HEIGHTS
        return ((heights < lowest) | (heights > highest)) & self.end_on_fall, diverged

    def positions(self, rows: np.ndarray) -> np.ndarray:
        return self.simulator.qpos[rows, :2].astype(np.float32)

    def observe(self, rows: np.ndarray) -> np.ndarray:
        state = self.simulator.states[rows, 1:]
        rotation = rotation_matrices(state[:, 3:7])
        return np.concatenate([state, rotation, state[:, :3]], axis=1, dtype=np.float32)

    def render(self, row: int, goal: np.ndarray, arena: Arena) -> np.ndarray:
        space = arena.space
        marker = ([*goal.tolist(), 0.0], space.tolerance[0])
        return self.simulator.render(row, [*space.centre, 0.0], 3.8 * space.half_width.max(), -70, marker=marker)

    def close(self) -> None:
        self.simulator.close()


def ant_maze(
    n_envs: int,
    layout: str | Sequence[str],
    cell_size: float = 2.0,
    frame_skip: int = 1,
    torque: float = 150.0,
    end_on_fall: bool = True,
    distance_weight: float = 0.0,
    n_threads: int = 1,
) -> GoalTask:
    arena = Layout(layout, cell_size).arena(tolerance=1.0)
    simulator = Simulator(build_model(arena.walls, torque), n_envs, frame_skip, n_threads)
    return GoalTask(n_envs, Ant(simulator, end_on_fall), arena, distance_weight)


def ant_free(n_envs: int, distance_weight: float = 0.0, n_threads: int = 1) -> GoalTask:
    space = GoalSpace.of(2, -5, 5, 0.5)
    arena = Arena(space, np.array([[space.low, space.high]]), 10 * grid_points(10), np.empty((0, 4)))
    simulator = Simulator(build_model(arena.walls, torque=150.0), n_envs, 1, n_threads)
    return GoalTask(n_envs, Ant(simulator, end_on_fall=True), arena, distance_weight)
