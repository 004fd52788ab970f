import json
import re
import shutil

import numpy as np
import pytest

from sb3_goalgan.experiments.cli import main
from sb3_goalgan.experiments.compare import verdict
from sb3_goalgan.experiments.report import load_results, table
from sb3_goalgan.pictures.plots import plot_curves, to_pixels


def write(folder, seed, scores, name="demo", recipe=None):
    """Make a finished run under `folder`, and return its result's file."""
    curve = [[100_000 * number, 10 * number, 5 * number, score] for number, score in enumerate(scores, 1)]
    result = {"name": name, "sampler": None, "seed": seed, "curve": curve, "recipe": recipe or {}}
    (run := folder / f"run{len(list(folder.iterdir()))}").mkdir()
    (run / "recipe.json").write_text(json.dumps({"seed": seed, "recipe": result["recipe"]}))
    (run / "result.json").write_text(json.dumps(result))
    return run / "result.json"


def cli(*args):
    main(list(map(str, args)))


def test_worked_table(tmp_path):
    for seed, scores in enumerate([[0.9, 1.0], [0.5, 0.92], [0.1, 0.2]]):
        write(tmp_path, seed, scores)
    row = "| demo | 3 | 200k | 20 | 0.92 (0.20 to 1.00) | 200k (100k to never) | 20 |"
    lines = table(load_results([tmp_path, tmp_path]), 0.9).splitlines()
    assert lines[2] == row
    assert {line.count("|") for line in lines} == {8}
    assert table(load_results([tmp_path], cpu_time=True), 0.9).endswith("| 10 |\n")


@pytest.mark.parametrize("name", ["a|b <i>*c*", "~~old~~ &lt; &#35;", "_x_ `y` [z](w) \\", r"$\oops$ \$"])
def test_a_name_stays_text(name, tmp_path):
    markdown = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    write(tmp_path, 0, [1], name=name)
    groups = load_results([tmp_path])
    cells = [token.children for token in markdown.parse(table(groups, 0.9)) if token.type == "inline"]
    assert [(part.type, part.content) for part in cells[7]] == [("text", name)]
    to_pixels(figure := plot_curves(groups))
    assert figure.legends[0].get_texts()[0].get_text() == name


def test_a_result_that_lacks_a_field_pools_with_one_that_has_its_default(tmp_path):
    write(tmp_path, 0, [1])
    write(tmp_path, 1, [1], recipe={"test_task": "main"})
    assert len(load_results([tmp_path])["demo"]) == 2


def test_runs_of_one_name_are_told_apart_by_what_differs(tmp_path):
    for seed, gamma in ((0, 0.9), (1, 0.9), (0, 0.5)):
        write(tmp_path, seed, [1], recipe={"steps": 5, "learner": {"gamma": gamma}})
    write(tmp_path, 0, [1], recipe={"steps": 5})
    sizes = {label: len(curves) for label, curves in load_results([tmp_path]).items()}
    assert sizes == {"demo": 1, "demo, learner.gamma=0.5": 1, "demo, learner.gamma=0.9": 2}


def test_the_page_keeps_a_name_as_text_and_needs_no_other_file(tmp_path):
    write(tmp_path, 0, [0.5, 1], name="<b>&lt;")
    cli("report", tmp_path, "--out", tmp_path / "report")
    page = (tmp_path / "report/report.html").read_text()
    assert "<td>&lt;b&gt;&amp;lt;</td>" in page and "<b>" not in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


def runs(*steps_to_solve, final=0.1):
    return [np.array([[steps or 900, 1, 1 if steps else final]]) for steps in steps_to_solve]


@pytest.mark.parametrize(
    ("treated", "control", "said"),
    [
        (
            runs(100, 200, 200, 300),
            runs(0, 0, 0, 0),
            "helped. With it, 4 of 4 .* 200 steps. Without it, 0 of 4 .* 0.10",
        ),
        (runs(0, 0, 0, 0, final=0.8), runs(0, 0, 0, 0), "^The curriculum helped"),
        (runs(400, 500, 600, 0), runs(100, 100, 200, 300), "did harm"),
        (runs(100, 200, 300, 0), runs(250, 400, 0, 0), "These seeds cannot tell"),
        (runs(0, 0, 0, 0), runs(0, 0, 0, 0), "These seeds cannot tell"),
        (runs(100, 100), runs(0, 0), "So few seeds cannot tell"),
    ],
)
def test_a_verdict_needs_seeds_that_show_it(treated, control, said):
    assert re.search(said, verdict("The curriculum", treated, control, 0.9))


def test_a_seed_that_is_there_twice_is_refused(tmp_path):
    write(tmp_path, 0, [1])
    write(tmp_path, 0, [0.5])
    with pytest.raises(ValueError, match="cannot be pooled"):
        load_results([tmp_path])


@pytest.mark.parametrize("name", ["notes.json", "result.json", "recipe.json", "log.jsonl"])
@pytest.mark.parametrize("content", [b"[1, 2]", b"// no", b"\xff", b'{"format_version": 7, "curve": "bezier"}'])
def test_other_programs_json_is_passed_over_in_silence(name, content, tmp_path, capsys):
    write(tmp_path, 0, [1])
    (tmp_path / name).write_bytes(content)
    cli("report", tmp_path)
    printed = capsys.readouterr()
    assert "| demo | 1 |" in printed.out
    assert not printed.err


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda file: file.unlink(), "run1 is unfinished"),
        (lambda file: file.write_text(file.read_text()[:30]), "not a JSON object"),
        (lambda file: file.write_text(file.read_text().replace("seed", "sed")), "`seed` is missing"),
        (lambda file: file.write_text(file.read_text().replace("10, 5, ", "")), "`curve` is not rows"),
    ],
)
def test_a_run_that_is_left_out_is_named(damage, said, tmp_path, capsys):
    write(tmp_path, 0, [1])
    damage(write(tmp_path, 1, [0]))
    cli("report", tmp_path)
    printed = capsys.readouterr()
    assert "| demo | 1 |" in printed.out
    assert "run1" in printed.err and said in printed.err
    with pytest.raises(SystemExit, match=f"no finished run.*{said}"):
        cli("report", tmp_path / "run1")


def test_a_gathered_study_holds_every_result_whole_and_reports_as_its_folders_do(tmp_path):
    study = tmp_path / "study.jsonl"
    first = write(tmp_path, 10, [0.5, 1])
    results = [json.loads(first.read_text())]
    cli("gather", first.parent, "--out", study)
    results.insert(0, json.loads(write(tmp_path, 2, [0.25, 0.5]).read_text()))
    cli("gather", tmp_path, "--out", study)
    assert [json.loads(line) for line in study.read_text().splitlines()] == results
    assert len({table(load_results(paths), 0.9) for paths in ([study], [tmp_path], tmp_path.glob("run*"))}) == 1


def test_gather_replaces_a_result_only_when_told_to(tmp_path):
    study, old = tmp_path / "study.jsonl", write(tmp_path, 0, [0.5]).parent
    cli("gather", old, "--out", study)
    shutil.rmtree(old)
    new = write(tmp_path, 0, [1]).parent
    with pytest.raises(SystemExit, match="--replace"):
        cli("gather", new, "--out", study)
    assert load_results([study])["demo"][0][-1, -1] == 0.5
    cli("gather", new, "--out", study, "--replace")
    assert [curve[-1, -1] for curve in load_results([study])["demo"]] == [1]
