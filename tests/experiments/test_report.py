import json

import pytest

from sb3_goalgan.experiments.report import load_results, table


def write(folder, seed, scores, name="demo", recipe=None):
    curve = [[100_000 * number, 10 * number, 5 * number, score] for number, score in enumerate(scores, 1)]
    result = {"name": name, "sampler": None, "seed": seed, "curve": curve, "recipe": recipe or {}}
    (folder / f"{len(list(folder.iterdir()))}.json").write_text(json.dumps(result))


def test_worked_table(tmp_path):
    for seed, scores in enumerate([[0.9, 1.0], [0.5, 0.92], [0.1, 0.2]]):
        write(tmp_path, seed, scores)
    row = "| demo | 3 | 200k | 20 | 0.92 (0.20 to 1.00) | 0.20 to 1.00 | 200k (100k to never) | 20 |"
    assert table(load_results([tmp_path, tmp_path]), 0.9).splitlines()[2] == row
    assert table(load_results([tmp_path], cpu_time=True), 0.9).endswith("| 10 |\n")


def test_a_name_stays_text(tmp_path):
    write(tmp_path, 0, [1], name="a|b <i>*c*\n")
    assert table(load_results([tmp_path]), 0.9).splitlines()[2].startswith(r"| a\|b \<i>\*c\* | 1 |")


def test_a_result_that_lacks_a_field_pools_with_one_that_has_its_default(tmp_path):
    write(tmp_path, 0, [1])
    write(tmp_path, 1, [1], recipe={"test_task": "main"})
    assert len(load_results([tmp_path])["demo"]) == 2


@pytest.mark.parametrize("second", [{"seed": 0}, {"seed": 1, "recipe": {"steps": 5}}])
def test_runs_that_cannot_be_pooled_are_refused(second, tmp_path):
    write(tmp_path, 0, [1])
    write(tmp_path, scores=[1], **second)
    with pytest.raises(ValueError, match="cannot be pooled"):
        load_results([tmp_path])
