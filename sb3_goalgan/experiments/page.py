"""A report as one HTML file, with its pictures inside."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from sb3_goalgan import files
from sb3_goalgan.experiments.report import Groups, cells
from sb3_goalgan.experiments.run_folder import RunFolder
from sb3_goalgan.pictures.plots import plot_curves

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
body { color: #1b1b1b; background: #fff; }
img { max-width: 100%; }
.finding { font-size: 1.15rem; padding: 0.8rem 1rem; background: #eef4fb; border-left: 4px solid #2166ac; }
.note { color: #555; font-size: 0.9rem; }
.table { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; }
th, td { padding: 0.4rem 0.7rem; border-bottom: 1px solid #ccc; text-align: right; }
th:first-child, td:first-child { text-align: left; }
"""
_TABLE_NOTE = (
    "Medians and ranges over seeds. Steps count every step of the simulator but those of the evaluations, which the "
    'seconds leave out too. "Never" means not within the run.'
)
_CURVES_NOTE = "The line is the median and the band the range. A run that has ended keeps its last score."


def write_page(
    path: Path, title: str, groups: Groups, threshold: float, runs: Mapping[str, RunFolder], findings: Sequence[str]
) -> bytes:
    """Write the page, and return its curves as a PNG. ``runs`` has the run whose goals stand for a group."""
    header, *rows = cells(groups, threshold)
    plot_curves(groups).savefig(curves := io.BytesIO())
    body = [
        _text("h1", title),
        *(_text("p", finding, "finding") for finding in findings),
        '<div class="table"><table>',
        _row("th", header),
        *(_row("td", row) for row in rows),
        "</table></div>",
        _text("p", _TABLE_NOTE, "note"),
        _text("h2", "Learning curves"),
        _picture(curves.getvalue(), "Score by steps and by seconds"),
        _text("p", _CURVES_NOTE, "note"),
    ]
    if drawn := {label: run for label, run in runs.items() if run.goals_picture.exists()}:
        body.append(_text("h2", "Goals and visited states over time"))
    for label, run in drawn.items():
        body += [_text("h3", label), _picture(run.goals_picture.read_bytes(), f"Goals and states of {label}")]
        body.append(_text("p", f"The run in {run.path.name}, whose mean score is the middle one.", "note"))
    head = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">',
        _text("title", title),
        f"<style>{_STYLE}</style>",
    ]
    with files.atomic(path) as scratch:
        scratch.write_text("\n".join([*head, *body, "</html>\n"]), encoding="utf-8")
    return curves.getvalue()


def _text(tag: str, text: str, style: str = "") -> str:
    return f"<{tag}" + (f' class="{style}"' if style else "") + f">{escape(text)}</{tag}>"


def _row(tag: str, texts: Sequence[str]) -> str:
    return "<tr>" + "".join(_text(tag, text) for text in texts) + "</tr>"


def _picture(png: bytes, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
