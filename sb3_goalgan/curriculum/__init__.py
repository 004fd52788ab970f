"""The goal curriculum, which knows no learner: episodes go in, goals and metrics come out."""

from sb3_goalgan.curriculum.advice import CurriculumWarning
from sb3_goalgan.curriculum.options import RoundOptions
from sb3_goalgan.curriculum.rounds import Curriculum

__all__ = ["Curriculum", "CurriculumWarning", "RoundOptions"]
