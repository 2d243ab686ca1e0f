import numpy as np
import pytest
from landscape import CUBE, Landscape, point

from svmfleet.core.candidate import Candidate
from svmfleet.core.search.pso import Settings, accelerate
from svmfleet.core.search.registry import parse_settings
from svmfleet.core.search.space import Space

VELOCITY, PULL = np.array([0.1, -0.2]), np.array([0.05, 0.1])


def test_constriction_damps_velocity_and_pull_by_clercs_factor():
    settings = Settings(c1=2.8, c2=1.3)
    assert accelerate(VELOCITY, PULL, 0.3, settings) == pytest.approx(0.7298 * (VELOCITY + PULL), rel=1e-4)


@pytest.mark.parametrize(("progress", "inertia"), [(0, 1), (0.5, 0.7), (1, 0.4)])
def test_inertia_falls_linearly(progress, inertia):
    settings = parse_settings("pso", {"variant": "inertia"}, Space(Candidate(), CUBE))
    assert (settings.c1, settings.c2) == (2, 2)
    assert accelerate(VELOCITY, PULL, progress, settings) == pytest.approx(inertia * VELOCITY + PULL)


def test_no_particle_moves_further_than_the_velocity_limit():
    trials = Landscape().search("pso", budget=50, particles=5, velocity_limit=0.02)
    moves = np.abs(np.diff(np.reshape([point(t.candidate) for t in trials], (10, 5, 3)), axis=0))
    assert moves.max() == pytest.approx(0.02)
