"""Generative goal learning: Algorithm 1 of the thesis, after Florensa et al. 2018."""

from typing import Any

import numpy as np

from sb3_goalgan.arguments import check_choice, check_count, check_number
from sb3_goalgan.goals import Episodes, GoalSpace, Source
from sb3_goalgan.samplers.archive import Archive
from sb3_goalgan.samplers.base import GoalSampler
from sb3_goalgan.samplers.difficulty import Difficulty
from sb3_goalgan.samplers.frontier import Frontier, with_noise
from sb3_goalgan.samplers.lsgan import LSGAN
from sb3_goalgan.samplers.neighbours import kd_tree

#: In tolerances: the smallest unit of the GAN's frame.
MIN_UNIT = 0.25
#: In the GAN's units.
FAR_OFF = 5.0
N_TARGETS = 256
#: Generated goals for each one that is used.
CANDIDATES = 5
#: Fewer intermediate goals than this are too few to fit a GAN to.
MIN_POSITIVES = 8
#: A generator whose spread is below this share of its targets' has collapsed.
MIN_SPREAD = 0.1
#: A new GAN trains this many times as long.
COLD_START_FACTOR = 3
#: As a share of the positives' spread.
CROWD_RADIUS = 0.7
#: How strongly goals keep to familiar states, at most.
RETREAT_POWER = 2
#: Beyond this a single state takes all the weight.
MAX_SHARPNESS = 10
#: The defaults that depend on the agent. One that roams on from its goal, and rehearses by hindsight, is best sent to
#: the rarest states that it has visited, and no further.
USUAL = {"n_old_goals": 100, "frontier": 0.35, "sharpness": 1.0, "max_stride": 2.0}
ROAMING = {"n_old_goals": 10, "frontier": 0.75, "sharpness": 4.0, "max_stride": 0.05}


class GoalGANSampler(GoalSampler):
    """An LSGAN that learns to generate goals of intermediate difficulty, mixed with old goals.

    By default ``n_old_goals``, ``frontier``, ``sharpness`` and ``max_stride`` are 100, 0.35, 1 and 2. They are 10,
    0.75, 4 and 0.05 where an off-policy model from ``recommended`` goes on after a goal that is no object.

    :param r_min: Lowest success rate of an intermediate goal
    :param r_max: Highest success rate of an intermediate goal
    :param n_new_goals: Generated goals in each round
    :param n_old_goals: Archived goals in each round
    :param archive_spacing: Least distance between archived goals, in tolerances
    :param start: What the GAN is first fitted to: ``"visited"`` states under uniform goals, a ``"radius"`` around the
        start, or a ``"hybrid"`` of both
    :param start_radius: In tolerances
    :param frontier: Share of the GAN's positive examples that are rarely visited states. Above 0 it also keeps new
        goals within reach of a visited state, and archives only goals that were reached. 0 is the paper's method.
    :param sharpness: Power of a state's rarity in its chance of being drawn. Above 1 it keeps goals to the edge of what
        has been visited.
    :param max_stride: While most goals are reached, those at the frontier stride up to this many times further out.
        Near 0 they stay on visited states, which suits an agent that explores on after its goal. Too large a value
        scatters goals over the whole box.
    :param gan_steps: Updates of each network in a round
    :param gan_width: Units in each hidden layer
    :param gan_learning_rate: The discriminator's; the generator's is 0.15 of it
    :param gan_optimizer: ``"adam"`` or ``"rmsprop"``
    """

    def __init__(
        self,
        *,
        r_min: float = 0.1,
        r_max: float = 0.9,
        n_new_goals: int = 200,
        n_old_goals: int | None = None,
        archive_spacing: float = 0.5,
        start: str = "hybrid",
        start_radius: float = 2.0,
        frontier: float | None = None,
        sharpness: float | None = None,
        max_stride: float | None = None,
        gan_steps: int = 60,
        gan_width: int = 64,
        gan_learning_rate: float = 4e-3,
        gan_optimizer: str = "adam",
    ) -> None:
        self.difficulty = Difficulty(r_min, r_max)
        self.n_new_goals = check_count("n_new_goals", n_new_goals)
        self.archive_spacing = check_number("archive_spacing", archive_spacing, positive=True)
        self.start = check_choice("start", start, ("visited", "radius", "hybrid"))
        self.start_radius = check_number("start_radius", start_radius, positive=True)
        given = {"n_old_goals": n_old_goals, "frontier": frontier, "sharpness": sharpness, "max_stride": max_stride}
        self._given = {name: value for name, value in given.items() if value is not None}
        self._settle_options()
        self.gan_steps = check_count("gan_steps", gan_steps)
        self.gan_width = check_count("gan_width", gan_width)
        self.gan_learning_rate = check_number("gan_learning_rate", gan_learning_rate, positive=True)
        self.gan_optimizer = check_choice("gan_optimizer", gan_optimizer, ("adam", "rmsprop"))

    def _settle_options(self) -> None:
        options: Any = (ROAMING if self.agent_roams and self._given.get("frontier") != 0 else USUAL) | self._given
        self.n_old_goals = check_count("n_old_goals", options["n_old_goals"], least=0)
        self.frontier = check_number("frontier", options["frontier"], most=1)
        self.sharpness = check_number("sharpness", options["sharpness"], most=MAX_SHARPNESS)
        self.max_stride = check_number("max_stride", options["max_stride"], positive=True)

    def setup(self, space: GoalSpace, starts: np.ndarray, rng: np.random.Generator) -> None:
        super().setup(space, starts, rng)
        self.archive = Archive(space, self.archive_spacing)
        self.explored = Frontier(space, self.max_stride, rng)
        self.gan = self._new_gan()
        self.n_restarts = 0
        self._n_failed_rounds = 0
        self._starts = starts
        #: What the GAN was last fitted to; empty until it first is.
        self._targets = np.empty((0, space.n_dims))

    def propose(self) -> np.ndarray:
        if not len(self._targets):
            n_goals = self.n_new_goals + self.n_old_goals
            return self.space.sample(n_goals, self.rng) if self.start == "visited" else self._near_start(n_goals)
        n_candidates = self.n_new_goals * (CANDIDATES if self.frontier else 1)
        goals = self._generate(n_candidates)
        if self.frontier:
            goals = self.explored.within_reach(self._favour_rare(goals), self.space)
        else:
            goals = with_noise(goals, self.space, self.rng)
        old_goals = self.archive.sample(self.n_old_goals, self.rng) if len(self.archive) else goals[:0]
        return self.space.fold(np.vstack([goals, old_goals]))

    def update(self, episodes: Episodes, success_rates: np.ndarray) -> dict[str, float]:
        self._settle_options()
        self.explored.max_stride = self.max_stride
        visited = self.explored.add(episodes)
        labelled = ~np.isnan(success_rates)
        if len(self._targets):
            # The env's own goals may be far harder or easier than ours, so they say nothing of our stride.
            if self.frontier and (ours := labelled & (episodes.sources != Source.TASK)).any():
                self.explored.adapt_stride(success_rates[ours].mean())
            if self.frontier and labelled.any():
                self._n_failed_rounds = 0 if episodes.successes[labelled].any() else self._n_failed_rounds + 1
            intermediate = self.is_positive(success_rates)
            metrics = self._fit(self._positives(episodes.goals[intermediate]), episodes.goals[labelled & ~intermediate])
            self._remember(episodes[labelled])
        else:
            metrics = self._fit(self._first_positives(visited), visited[:0])
        return {
            **metrics,
            "gan/restarts": self.n_restarts,
            "gan/stride": self.explored.stride,
            "curriculum/archive_size": len(self.archive),
        }

    def is_positive(self, success_rates: np.ndarray) -> np.ndarray:
        """The label y of eq. 4.5."""
        return self.difficulty.is_intermediate(success_rates)

    def state_dict(self) -> dict[str, Any]:
        parts = {name: getattr(self, name).state_dict() for name in ("gan", "archive", "explored")}
        return {
            **parts,
            "targets": self._targets,
            "gan_width": self.gan_width,
            "gan_optimizer": self.gan_optimizer,
            "n_restarts": self.n_restarts,
            "n_failed_rounds": self._n_failed_rounds,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        # The saved networks keep their shape, whatever options this sampler was given.
        self.gan_width, self.gan_optimizer = state["gan_width"], state["gan_optimizer"]
        self.gan = self._new_gan()
        for name in ("gan", "archive", "explored"):
            getattr(self, name).load_state_dict(state[name])
        self._targets, self.n_restarts = state["targets"], state["n_restarts"]
        self._n_failed_rounds = state["n_failed_rounds"]

    @property
    def _rarity_power(self) -> float:
        """While no goal at all is reached, goals fall back from the rarest states to the most familiar."""
        return self.sharpness if self._n_failed_rounds < 2 else -min(self._n_failed_rounds - 2, RETREAT_POWER)

    def _first_positives(self, visited: np.ndarray) -> np.ndarray:
        if self.start == "visited" and self.frontier:
            return self._positives(visited[:0])
        n_near = {"visited": 0, "hybrid": N_TARGETS // 2, "radius": N_TARGETS}[self.start]
        return np.vstack([self._near_start(n_near), visited[: N_TARGETS - n_near]])

    def _positives(self, intermediate: np.ndarray) -> np.ndarray:
        n_rare = round(N_TARGETS * self._rare_share(len(intermediate)))
        goals = self.explored.sample_rare(n_rare, self._rarity_power)
        if n_rare < N_TARGETS:
            weights = self._worth(intermediate)
            goals = np.vstack([goals, self.rng.choice(intermediate, N_TARGETS - n_rare, p=weights / weights.sum())])
        return self._evened_out(goals) if self.frontier else goals

    def _rare_share(self, n_intermediate: int) -> float:
        """Rarely visited states are mixed in. They also stand in when all goals are too easy or too hard."""
        return max(self.frontier, 1 - n_intermediate / MIN_POSITIVES)

    def _worth(self, intermediate: np.ndarray) -> np.ndarray:
        """The face of every wall looks intermediate for ever, so well-trodden ground counts for less."""
        return self.explored.rarity_at(intermediate) ** bool(self.frontier)

    def _remember(self, episodes: Episodes) -> None:
        self.archive.add(episodes.goals[episodes.successes] if self.frontier else episodes.goals)

    def _evened_out(self, goals: np.ndarray) -> np.ndarray:
        """Resample against crowding. The GAN chose these goals, so it would amplify its own bias and drop a side."""
        tree = kd_tree(self.space.embed(goals))
        radius = CROWD_RADIUS * np.sqrt(tree.data.var(0).sum())
        weights = 1 / tree.query_ball_point(tree.data, radius, return_length=True)
        return self.rng.choice(goals, len(goals), p=weights / weights.sum())

    def _fit(self, positives: np.ndarray, negatives: np.ndarray) -> dict[str, float]:
        n_steps = self.gan_steps * (1 if len(self._targets) else COLD_START_FACTOR)
        self._targets = positives
        centre, spread = self._frame()
        positives, negatives = ((self.space.embed(goals) - centre) / spread for goals in (positives, negatives))
        # Far outside the positives a negative teaches nothing, and its squared error would swamp theirs.
        negatives = negatives[(np.abs(negatives) < FAR_OFF).all(1)]
        losses = self.gan.fit(positives, negatives, n_steps)
        if self._is_lost(positives):
            self.n_restarts += 1
            self.gan = self._new_gan()
            losses = self.gan.fit(positives, negatives, self.gan_steps * COLD_START_FACTOR)
        return {"gan/discriminator_loss": losses[0], "gan/generator_loss": losses[1]}

    def _frame(self) -> tuple[np.ndarray, np.ndarray]:
        """The GAN's origin and units. They follow its targets, so that it need only learn their shape."""
        points = self.space.embed(self._targets)
        return points.mean(0), np.hypot(points.std(0), MIN_UNIT)

    def _is_lost(self, positives: np.ndarray) -> bool:
        """Whether the output is not finite, is far from the standardised ``positives``, or has collapsed."""
        points = self.gan.sample(N_TARGETS)
        if not np.isfinite(points).all() or np.median(np.abs(points).max(1)) > FAR_OFF:
            return True
        return bool(np.linalg.norm(points.std(0)) < MIN_SPREAD * np.linalg.norm(positives.std(0)))

    def _favour_rare(self, candidates: np.ndarray) -> np.ndarray:
        """Choose the round's new goals. The GAN blurs its targets across thin walls, onto well-trodden ground."""
        weights = self.explored.rarity_at(candidates) ** (self.frontier * self._rarity_power)
        return self.rng.choice(candidates, self.n_new_goals, replace=False, p=weights / weights.sum())

    def _generate(self, n: int) -> np.ndarray:
        centre, spread = self._frame()
        points = centre + spread * self.gan.sample(n)
        return self.space.lift(points) if np.isfinite(points).all() else self.rng.choice(self._targets, n)

    def _near_start(self, n: int) -> np.ndarray:
        return self.space.sample_around(self.rng.choice(self._starts, n), self.start_radius, self.rng)

    def _new_gan(self) -> LSGAN:
        n_embedded = len(self.space.embed(self.space.centre))
        return LSGAN(n_embedded, self.rng, self.gan_width, self.gan_learning_rate, self.gan_optimizer)
