"""Rewrite the tables and curves of the manual from the studies' files in benchmarks/results/.

A table stands between ``<!-- report STUDY THRESHOLD -->`` and ``<!-- end -->``. After STUDY and commas, runs of other
studies can follow as ``STUDY/PATTERN``, where the pattern matches their folders' names. The table's curves are drawn
too if the page shows ``figures/curves-STUDY.png``.
"""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from sb3_goalgan.experiments.report import Groups, pool, table
from sb3_goalgan.experiments.results import Result, find_results
from sb3_goalgan.experiments.sweep import folder_name
from sb3_goalgan.pictures.plots import plot_curves

DOCS = Path(__file__).parents[1] / "docs"
RESULTS = Path(__file__).parent / "results"
BLOCK = re.compile(r"(<!-- report (\S+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def select(selection: str) -> dict[str, Result]:
    study, _, pattern = selection.partition("/")
    found = find_results([RESULTS / f"{study}.jsonl"])
    if found.left_out:
        raise ValueError(" ".join(found.left_out))
    return {
        place: result
        for place, result in found.results.items()
        if fnmatchcase(folder_name(result["name"], result["sampler"], result["seed"]), pattern or "*")
    }


def results_of(block: re.Match) -> Groups:
    selected = (pair for selection in block[2].split(",") for pair in select(selection).items())
    return pool(dict(selected), cpu_time=True)


def with_current_tables(text: str) -> str:
    return BLOCK.sub(lambda block: f"{block[1]}\n{table(results_of(block), float(block[3]))}\n{block[4]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        text = with_current_tables(page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
        for block in BLOCK.finditer(text):
            if (figure := f"figures/curves-{block[2].partition(',')[0]}.png") in text:
                plot_curves(results_of(block)).savefig(DOCS / figure)
