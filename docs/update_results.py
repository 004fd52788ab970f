"""Rewrite the tables and curves of the result pages from the files in results/.

A table stands between ``<!-- report FOLDER THRESHOLD -->`` and ``<!-- end -->``.
"""

import re
from pathlib import Path

from sb3_goalgan.experiments.report import load_results, table
from sb3_goalgan.plotting import plot_curves

DOCS = Path(__file__).parent
RESULTS = DOCS.parent / "results"
BLOCK = re.compile(r"(<!-- report (\S+) (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def with_current_tables(text: str) -> str:
    def rebuild(block: re.Match) -> str:
        groups = load_results([RESULTS / block[2]], cpu_time=True)
        return f"{block[1]}\n{table(groups, float(block[3]))}\n{block[4]}"

    return BLOCK.sub(rebuild, text)


if __name__ == "__main__":
    for page in DOCS.glob("*.md"):
        text = with_current_tables(page.read_text(encoding="utf-8"))
        page.write_text(text, encoding="utf-8")
        for folder in re.findall(r"\(figures/curves-(\S+)\.png\)", text):
            plot_curves(load_results([RESULTS / folder], cpu_time=True)).savefig(DOCS / f"figures/curves-{folder}.png")
