"""A two-finger gripper on three slides, over a table with two blocks and, optionally, a lidded box."""

import numpy as np

from sb3_goalgan.envs.simulator import Simulator, mujoco

BLOCK_SIZE = 0.04
#: How far one full action moves the gripper's target.
STEP_LENGTH = 0.04
FINGER_TRAVEL = 0.045
LID_TRAVEL = 2.2
BOX_CENTRE = np.array([0.09, 0.0])
#: Half the inside of the box, and the height of its rim.
BOX_HALF, BOX_HEIGHT = np.array([0.05, 0.07]), 0.045
HINGE = np.array([BOX_CENTRE[0] + BOX_HALF[0] + 0.006, 0.0, BOX_HEIGHT + 0.004])
#: The lid's handle, from the hinge, when the lid is shut.
HANDLE = np.array([-0.09, 0.0, 0.024])

# Where things are in an observation. A block's entries are offsets from BLOCKS[i].
GRIPPER, GRIPPER_VELOCITY, GAP = slice(0, 3), slice(3, 6), 6
BLOCKS = (7, 23)
POSITION, FROM_GRIPPER, ROTATION, VELOCITY, FINGERS, PALM = (
    slice(0, 3),
    slice(3, 6),
    slice(6, 10),
    slice(10, 13),
    slice(13, 15),
    15,
)
BETWEEN_BLOCKS, BLOCKS_TOUCH = slice(39, 42), 42
LID_ANGLE, HANDLE_FROM_GRIPPER = 43, slice(44, 47)

_FINGER = """
<body name="{name}" gravcomp="1">
  <joint name="{name}" type="slide" axis="0 {side} 0" range="0 {travel}" damping="10" armature="0.1"/>
  <geom name="{name}" type="box" size="0.012 0.005 0.03" pos="0 {offset} 0.015" mass="0.05" rgba="0.25 0.25 0.3 1"/>
</body>"""
_BLOCK = """
<body name="{name}"><freejoint/><geom name="{name}" type="box" size="{size}" mass="{mass}" rgba="{colour} 1"/></body>"""
_SCENE = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <visual><headlight ambient="0.45 0.45 0.45"/></visual>
  <default><geom friction="1.5 0.05 0.001" solref="0.01 1"/><joint solreflimit="0.01 1"/></default>
  <worldbody>
    <light pos="0.3 -0.4 1" dir="-0.3 0.4 -1" diffuse="0.4 0.4 0.4"/>
    <geom type="plane" size="0 0 1" rgba="0.8 0.75 0.65 1"/>
    <body name="hand" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0" range="-0.17 0.2" damping="40"/>
      <joint name="y" type="slide" axis="0 1 0" range="-0.17 0.17" damping="40"/>
      <joint name="z" type="slide" axis="0 0 1" range="0.022 0.2" damping="40"/>
      <geom name="palm" type="box" size="0.012 0.055 0.008" pos="0 0 0.053" mass="0.5" rgba="0.45 0.45 0.5 1"/>
      {fingers}
    </body>
    {blocks}
    {box}
  </worldbody>
  <contact><exclude body1="left" body2="right"/></contact>
  <actuator>
    <position joint="x" kp="800"/><position joint="y" kp="800"/><position joint="z" kp="800"/>
    <position joint="left" kp="300"/><position joint="right" kp="300"/>
  </actuator>
  <sensor>{contacts}</sensor>
</mujoco>"""


def _box_xml() -> str:
    (x, y), (half_x, half_y), z = BOX_CENTRE, BOX_HALF + 0.003, BOX_HEIGHT / 2
    walls = [(x + side * half_x, y, 0.003, half_y + 0.003) for side in (-1, 1)]
    walls += [(x, y + side * half_y, half_x, 0.003) for side in (-1, 1)]
    xml = "".join(
        f'<geom type="box" pos="{a} {b} {z}" size="{c} {d} {z}" friction="0.3" priority="1" rgba="0.55 0.4 0.25 1"/>'
        for a, b, c, d in walls
    )
    # Friction in the hinge holds the lid at any angle.
    return f"""{xml}
    <body name="lid" pos="{" ".join(map(str, HINGE))}" gravcomp="1">
      <joint axis="0 1 0" range="0 {LID_TRAVEL}" damping="0.01" frictionloss="0.01" armature="0.001"/>
      <geom type="box" pos="{-half_x - 0.003} 0 0" size="{half_x + 0.003} {half_y + 0.003} 0.003"
            mass="0.05" friction="0.3" priority="1" rgba="0.65 0.5 0.3 1"/>
      <geom type="box" pos="{" ".join(map(str, HANDLE))}" size="0.012 0.015 0.021" mass="0.01" rgba="0.9 0.8 0.3 1"/>
    </body>"""


def build_model(with_box: bool) -> mujoco.MjModel:
    fingers = (
        _FINGER.format(name=name, side=side, offset=0.005 * side, travel=FINGER_TRAVEL)
        for name, side in (("left", 1), ("right", -1))
    )
    # The block to stack on is wider and heavier; to go into the box, both are alike.
    base = ("0.02 0.02 0.02", 0.1) if with_box else ("0.025 0.025 0.02", 0.3)
    blocks = (
        _BLOCK.format(name="red", size="0.02 0.02 0.02", mass=0.1, colour="0.85 0.2 0.15"),
        _BLOCK.format(name="blue", size=base[0], mass=base[1], colour="0.15 0.35 0.8"),
    )
    pairs = [(part, block) for block in ("red", "blue") for part in ("left", "right", "palm")] + [("red", "blue")]
    contacts = (f'<contact geom1="{a}" geom2="{b}" data="found" num="1"/>' for a, b in pairs)
    box = _box_xml() if with_box else ""
    return mujoco.MjSpec.from_string(
        _SCENE.format(fingers="".join(fingers), blocks="".join(blocks), box=box, contacts="".join(contacts))
    ).compile()


class Tabletop:
    """The physics. An action moves the gripper's target along x, y and z, and sets the opening of the fingers."""

    def __init__(self, n_envs: int, with_box: bool, n_threads: int) -> None:
        self.with_box = with_box
        self.n_observations = HANDLE_FROM_GRIPPER.stop if with_box else BLOCKS_TOUCH + 1
        self.simulator = Simulator(build_model(with_box), n_envs, 10, n_threads)
        self.simulator.qpos[:] = self.simulator.model.qpos0

    def reset(self, row: int, rng: np.random.Generator) -> None:
        # With the box in the scene, everything starts clear of it.
        low, high = ([-0.13, -0.1], [-0.02, 0.1]) if self.with_box else ([-0.1, -0.1], [0.1, 0.1])
        blocks = rng.uniform(low, high, (2, 2))
        while np.abs(blocks[0] - blocks[1]).max() < 2 * BLOCK_SIZE:
            blocks = rng.uniform(low, high, (2, 2))
        qpos = self.simulator.qpos[row]
        qpos[:] = self.simulator.model.qpos0
        qpos[:5] = *rng.uniform(low, high), rng.uniform(0.08, 0.15), FINGER_TRAVEL, FINGER_TRAVEL
        qpos[5:8], qpos[12:15] = (*blocks[0], BLOCK_SIZE / 2), (*blocks[1], BLOCK_SIZE / 2)
        self.simulator.qvel[row] = self.simulator.sensors[row] = 0

    def step(self, actions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return which rows diverged."""
        opening = (actions[:, 3:] + 1) * FINGER_TRAVEL / 2
        return self.simulator.step(
            np.hstack([self.simulator.qpos[rows, :3] + STEP_LENGTH * actions[:, :3], opening, opening]), rows
        )

    def observe(self, rows: np.ndarray) -> np.ndarray:
        qpos, qvel, contacts = self.simulator.qpos[rows], self.simulator.qvel[rows], self.simulator.sensors[rows] > 0
        gripper = qpos[:, :3]
        parts = [gripper, qvel[:, :3], qpos[:, 3:4] + qpos[:, 4:5]]
        for block in range(2):
            pose, velocity = qpos[:, 5 + 7 * block :][:, :7], qvel[:, 5 + 6 * block :][:, :3]
            parts += [pose[:, :3], pose[:, :3] - gripper, pose[:, 3:], velocity, contacts[:, 3 * block :][:, :3]]
        parts += [qpos[:, 5:8] - qpos[:, 12:15], contacts[:, 6:]]
        if self.with_box:
            angle = qpos[:, 19:]
            handle = HINGE + np.cos(angle) * HANDLE + np.sin(angle) * [HANDLE[2], 0, -HANDLE[0]]
            parts += [angle, handle - gripper]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def render(self, row: int) -> np.ndarray:
        return self.simulator.render(row, look_at=[0.02, 0, 0.05], distance=0.6, elevation=-30, azimuth=60)
