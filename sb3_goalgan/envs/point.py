"""Point masses: one in a maze, one in a thin slab of an N-dimensional box."""

from collections.abc import Sequence

import numpy as np

from sb3_goalgan.envs.goal_task import Body, GoalTask
from sb3_goalgan.envs.layout import Arena, Layout
from sb3_goalgan.goals import GoalSpace
from sb3_goalgan.seeding import make_rng

MAX_DIMS = 100
IMAGE_SIZE = 256


class Point(Body):
    """It observes its velocity; its position is the achieved goal."""

    def __init__(self, n_envs: int, n_dims: int) -> None:
        self.n_actions = self.n_observations = n_dims
        self.position = np.zeros((n_envs, n_dims))
        self.velocity = np.zeros((n_envs, n_dims))

    def reset(self, row: int) -> None:
        self.position[row] = self.velocity[row] = 0

    def positions(self, rows: np.ndarray) -> np.ndarray:
        return self.position[rows].astype(np.float32)

    def observe(self, rows: np.ndarray) -> np.ndarray:
        return self.velocity[rows].astype(np.float32)

    def render(self, row: int, goal: np.ndarray, arena: Arena) -> np.ndarray:
        """Draw the first two axes from above, with y downwards as in the layout's text."""
        space = arena.space
        offsets = np.linspace(-1.15, 1.15, IMAGE_SIZE) * space.half_width[:2].max()
        x, y = np.meshgrid(space.centre[0] + offsets, space.centre[1] + offsets)
        image = np.full((IMAGE_SIZE, IMAGE_SIZE, 3), 245, dtype=np.uint8)
        for x_low, y_low, x_high, y_high in arena.walls:
            image[(x_low <= x) & (x <= x_high) & (y_low <= y) & (y <= y_high)] = (70, 70, 80)
        for centre, radius, colour in ((goal, 1.0, (90, 190, 110)), (self.position[row], 0.5, (210, 70, 50))):
            image[np.hypot(x - centre[0], y - centre[1]) <= radius * space.tolerance[0]] = colour
        return image


class MazePoint(Point):
    """A damped point. A move into a wall is cancelled on that axis."""

    def __init__(self, n_envs: int, layout: Layout) -> None:
        super().__init__(n_envs, 2)
        self.layout = layout

    def step(self, actions: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        position, velocity = self.position[rows], 0.6 * self.velocity[rows] + 0.4 * actions
        for axis in range(2):
            moved = position.copy()
            moved[:, axis] += 0.4 * velocity[:, axis]
            blocked = self.layout.is_wall(moved)
            velocity[blocked, axis] = 0
            position = np.where(blocked[:, None], position, moved)
        self.position[rows], self.velocity[rows] = position, velocity
        never = np.zeros(len(rows), dtype=bool)
        return never, never


class DoubleIntegrator(Point):
    """A point with an acceleration of up to 2 and a speed of up to 5 on each axis, kept within ``limits``."""

    DT = 0.02

    def __init__(self, n_envs: int, limits: np.ndarray) -> None:
        super().__init__(n_envs, len(limits))
        self.limits = limits

    def step(self, actions: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.velocity[rows] = velocity = (self.velocity[rows] + self.DT * 2 * actions).clip(-5, 5)
        self.position[rows] = (self.position[rows] + self.DT * velocity).clip(-self.limits, self.limits)
        never = np.zeros(len(rows), dtype=bool)
        return never, never


def point_maze(n_envs: int, layout: str | Sequence[str], distance_weight: float = 0.0) -> GoalTask:
    maze = Layout(layout, cell_size=1.0)
    return GoalTask(n_envs, MazePoint(n_envs, maze), maze.arena(tolerance=0.3), distance_weight)


def point_nd(n_envs: int, n_dims: int = 2, distance_weight: float = 0.0) -> GoalTask:
    if not isinstance(n_dims, int) or not 2 <= n_dims <= MAX_DIMS:
        raise ValueError(f"`n_dims` is {n_dims!r}. Give a whole number from 2 to {MAX_DIMS}.")
    limits = np.array([1.0, 5.0] + [0.3] * (n_dims - 2))
    space = GoalSpace.of(n_dims, -5, 5, 0.3 * np.sqrt(n_dims / 2))
    test_goals = make_rng(0, "test goals").uniform(-limits, limits, (50, n_dims))
    walls = np.array([[-5.0, -5.0, -1.0, 5.0], [1.0, -5.0, 5.0, 5.0]])
    arena = Arena(space, np.array([[-limits, limits]]), test_goals, walls)
    return GoalTask(n_envs, DoubleIntegrator(n_envs, limits), arena, distance_weight)
