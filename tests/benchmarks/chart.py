"""Draws docs/benchmarks.svg from the figures in docs/reference/benchmarks.md."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PANELS = {"CPU s": "CPU", "median s": "median time to a verdict"}
WIDTH, LINE = 430, 22


def days(page):
    """Each project's table of a fleet's day, as the cells of each tool by column."""
    for table in re.findall(r"(?m)^\| \w+, \d+ commits .*\n(?:\|.*\n)+", page):
        (title, *columns), _, *rows = (
            [cell.strip() for cell in line[1:-1].split("|")] for line in table.splitlines()
        )
        yield title, {tool: dict(zip(columns, cells, strict=True)) for tool, *cells in rows}


def panel(left, top, title, figures):
    yield f'<text x="{left}" y="{top}" font-weight="bold">{title}</text>'
    for place, (tool, figure) in enumerate(figures.items()):
        y, width = top + 12 + LINE * place, 200 * float(figure) / max(map(float, figures.values()))
        colour = "#1a7f37" if tool.startswith("single-flight") else "#8c959f"
        yield f'<text x="{left}" y="{y + 13}">{tool}</text>'
        yield f'<rect x="{left + 155}" y="{y}" width="{width:.0f}" height="16" fill="{colour}"/>'
        yield f'<text x="{left + 161 + width:.0f}" y="{y + 13}">{figure} s</text>'


def draw(page):
    parts, top = [], 26
    for title, rows in days(page):
        for place, (column, label) in enumerate(PANELS.items()):
            figures = {tool: cells[column] for tool, cells in rows.items()}
            parts += panel(16 + WIDTH * place, top, f"{title}: {label}", figures)
        top += 44 + LINE * len(rows)
    if not parts:
        raise SystemExit("The benchmarks' page has no table of a fleet's day.")
    size = f'width="{2 * WIDTH + 16}" height="{top - 20}"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        f'<rect {size} rx="6" fill="#fff"/>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "benchmarks.svg").write_text(draw((DOCS / "reference/benchmarks.md").read_text()))
