import gymnasium as gym
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sb3_goalgan.callbacks.evaluation import play_goals
from sb3_goalgan.envs import make_batched
from sb3_goalgan.goals.exploration import Exploration
from sb3_goalgan.goals.tracker import GoalPool


def make(name, goal=None, **kwargs):
    env = gym.make(f"sb3_goalgan/{name}-v0", **kwargs)
    env.reset(seed=0, options=None if goal is None else {"goal": goal})
    return env


def test_maze_point_follows_its_equations_and_slides_along_walls():
    env = make("PointSpiral", [8, 8])
    positions = [env.step(np.ones(2))[0]["achieved_goal"] for _ in range(3)]
    np.testing.assert_allclose(positions, [[0.16, 0.16], [0.416, 0.416], [0.7296, 0.416]], rtol=1e-6)


def test_double_integrator_follows_its_equations_and_limits():
    env = make("PointND", [-5, -5, -5], n_dims=3)
    np.testing.assert_allclose(env.step(np.ones(3))[0]["achieved_goal"], 0.0008, rtol=1e-6)
    for _ in range(199):
        obs, _, _, truncated, _ = env.step(np.ones(3))
    np.testing.assert_allclose(obs["achieved_goal"], [1, 5, 0.3])
    np.testing.assert_allclose(obs["observation"], 5)
    assert truncated
    assert env.unwrapped.distance_threshold[0] == pytest.approx(0.3 * 1.5**0.5)
    assert env.unwrapped.test_goals.shape == (50, 3)
    assert (np.abs(env.unwrapped.test_goals) <= [1, 5, 0.3]).all()


@pytest.mark.parametrize(
    ("name", "n_goals", "tolerance", "far_goal", "substeps", "torque"),
    [
        ("AntUMaze", 112, 1, [-0.75, 4.75], 1, 150),
        ("AntFree", 100, 0.5, [4.5, -4.5], 1, 150),
        ("AntUMazeLarge", 112, 1, [-3, 19], 5, 30),
    ],
)
def test_ants_are_as_specified(name, n_goals, tolerance, far_goal, substeps, torque):
    env = make(name)
    base, simulator = env.unwrapped, env.unwrapped.batch.body.simulator
    assert (len(base.test_goals), base.distance_threshold[0], env.spec.max_episode_steps) == (n_goals, tolerance, 500)
    assert np.isclose(base.test_goals, far_goal).all(1).any()
    assert (simulator.model.opt.timestep, simulator.model.opt.integrator, simulator.n_substeps) == (0.02, 1, substeps)
    assert (simulator.model.actuator_gear[:, 0] == torque).all()
    assert (simulator.model.geom_solimp[:, :3] == [0.8, 0.8, 0.01]).all()
    state = env.reset()[0]["observation"]
    np.testing.assert_allclose(state[29:], [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0.55])


def test_the_ant_observes_the_rotation_matrix_of_its_quaternion():
    env = make("AntFree", [4, 4])
    env.action_space.seed(0)
    states = np.array([env.step(env.action_space.sample())[0]["observation"] for _ in range(20)])
    rotations = Rotation.from_quat(states[:, 3:7], scalar_first=True)
    assert rotations.magnitude().max() > 0.2
    np.testing.assert_allclose(states[:, 29:38], rotations.as_matrix().reshape(-1, 9), atol=1e-6)


@pytest.mark.parametrize(("name", "ends"), [("AntUMaze", True), ("AntUMazeLarge", False)])
def test_leaving_the_height_range_ends_only_the_small_maze(name, ends):
    env = make(name, [4, 4])
    env.unwrapped.batch.body.simulator.qpos[0, 2] = 1.5
    assert env.step(np.zeros(8))[1:3] == (0, ends)


def test_walls_stop_a_thrown_ant():
    env = make("AntUMaze", [4, 4], end_on_fall=False)
    env.unwrapped.batch.body.simulator.qvel[0, 1] = 4
    assert max(env.step(np.zeros(8))[0]["achieved_goal"][1] for _ in range(30)) < 0.8


@pytest.mark.parametrize("speed", [1e12, 1e9, np.nan])
@pytest.mark.parametrize("name", ["AntUMaze", "AntUMazeLarge"])
def test_a_diverged_ant_never_scores_and_spares_its_neighbour(name, speed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes a log file.
    env = make_batched(f"sb3_goalgan/{name}-v0", 2)
    env.set_options({"goal": [0, 0]})
    env.reset()
    env.task.body.simulator.qvel[0, 3:] = speed
    _, rewards, dones, infos = env.step(np.zeros((2, 8)))
    assert (rewards.tolist(), dones.tolist(), [info["is_success"] for info in infos]) == (
        [0, 1],
        [True, True],
        [False, True],
    )


@pytest.mark.parametrize(("n_envs", "n_threads"), [(8, 2), (7, 3), (2, 4)])
def test_threads_change_nothing(n_envs, n_threads):
    envs = [make_batched("sb3_goalgan/AntUMaze-v0", n_envs, seed=0, n_threads=n) for n in (1, n_threads)]
    for env in envs:
        env.reset()
    for actions in np.random.default_rng(0).uniform(-1, 1, (30, n_envs, 8)):
        one, two = (env.step(actions)[0]["observation"] for env in envs)
    np.testing.assert_array_equal(one, two)


def test_rows_that_have_played_their_goals_rest_until_the_next_reset():
    env, forward = make_batched("sb3_goalgan/PointMaze-v0", 3, max_episode_steps=20), np.tile([1.0, 0], (3, 1))
    episodes, n_steps = play_goals(lambda *_: forward, env, [[0.6, 0], [0, 2]], np.random.default_rng(0))
    assert (episodes.successes.tolist(), episodes.lengths.tolist(), n_steps) == ([True, False], [2, 20], 60)
    assert not env.task.body.position.any()
    env.reset()
    assert env.step(forward)[0]["achieved_goal"][:, 0] == pytest.approx(0.16)


def test_the_distance_reward_leaves_success_as_it_is():
    env = make("PointSpiral", [0.7, 0], distance_weight=0.5)
    steps = [env.step(np.array([1.0, 0.0])) for _ in range(2)]
    assert [step[1] for step in steps] == pytest.approx([-0.5 * 0.54, 1 - 0.5 * 0.284])
    assert [step[4]["is_success"] for step in steps] == [False, True]


def test_a_wandering_episode_goes_on_and_is_filed_under_its_first_goal():
    env = gym.make("sb3_goalgan/PointSpiral-v0")
    base = env.unwrapped
    base.set_goal_pool(GoalPool(np.array([[0.5, 0.0]]), exploration=Exploration(base.goal_space)))
    env.reset(seed=0)
    steps = [env.step(np.array([1.0, 0.0])) for _ in range(200)]
    env.reset()
    assert not any(step[2] for step in steps)
    assert steps[1][1] == 1
    assert steps[-1][4]["is_success"]
    assert len({tuple(step[0]["desired_goal"]) for step in steps}) > 5
    episodes = base.collect_episodes()
    assert (episodes.goals.tolist(), episodes.successes.tolist(), episodes.lengths.tolist()) == (
        [[0.5, 0]],
        [True],
        [200],
    )
