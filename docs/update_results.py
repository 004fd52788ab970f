"""Rewrite the tables and curves of the result pages from the files in results/.

A table stands between ``<!-- report PATHS THRESHOLD -->`` and ``<!-- end -->``. PATHS is a folder, and after commas any
patterns of further files. Its curves are drawn too if the page shows ``figures/curves-FOLDER.png``.
"""

import re
from pathlib import Path

from sb3_goalgan.experiments.report import Groups, load_results, table
from sb3_goalgan.plotting import plot_curves

DOCS = Path(__file__).parent
RESULTS = DOCS.parent / "results"
BLOCK = re.compile(r"(<!-- report (\S+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def results_of(block: re.Match) -> Groups:
    return load_results([path for pattern in block[2].split(",") for path in RESULTS.glob(pattern)], cpu_time=True)


def with_current_tables(text: str) -> str:
    return BLOCK.sub(lambda block: f"{block[1]}\n{table(results_of(block), float(block[3]))}\n{block[4]}", text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        text = with_current_tables(page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
        for block in BLOCK.finditer(text):
            if (figure := f"figures/curves-{block[2].partition(',')[0]}.png") in text:
                plot_curves(results_of(block)).savefig(DOCS / figure)
