import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sb3_goalgan.envs.layout import Layout

ROWS = ["#####", "#S..#", "###.#", "#...#", "#####"]


@pytest.mark.parametrize(
    "text",
    [
        "\r\n".join(ROWS) + "\r\n",
        "\ufeff" + "\n".join(ROWS),
        "\n\n  " + "  \n\t".join(ROWS) + "\n   \n",
        ["", *(f"  {row}\r\n" for row in ROWS), " "],
        tuple(ROWS),
        "S..\n##.\n...",
    ],
)
def test_untidy_text_reads_as_clean_text(text):
    clean, untidy = Layout("\n".join(ROWS), 2).arena(1), Layout(text, 2).arena(1)
    np.testing.assert_array_equal(untidy.test_goals, clean.test_goals)
    np.testing.assert_array_equal(untidy.walls, clean.walls)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("####\n#S#\n####", "ragged: row 2.*same length"),
        ("###\n#.#\n###", "0 start cells.*'S'"),
        ("", "0 start cells"),
        ("#SS#", "2 start cells"),
        ("#S G#", "row 1.*unknown character ' '"),
        ("S" + "." * 100, "too large.*100 or fewer"),
        ([[1, 0, 1]], "made of text"),
    ],
)
def test_bad_layouts_are_explained(text, message):
    with pytest.raises(ValueError, match=message):
        Layout(text, 1)


@given(st.integers(0, 1000))
def test_rectangles_cover_each_wall_cell_once_and_nothing_else(seed):
    rng = np.random.default_rng(seed)
    cells = rng.choice(["#", "."], (5, 7))
    cells[2, 3] = "S"
    layout = Layout(["".join(row) for row in cells], 2)
    points = rng.uniform([-7, -5], [7, 5], (300, 2))
    walls = layout.wall_rectangles()
    covers = ((points[:, None] > walls[:, :2]) & (points[:, None] < walls[:, 2:])).all(2).sum(1)
    np.testing.assert_array_equal(covers, layout.is_wall(points))


def test_a_sealed_room_has_no_test_goals():
    assert len(Layout("S.#.", 1).arena(0.3).test_goals) == 2 * 16
