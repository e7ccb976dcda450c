"""Draws docs/benchmarks.svg from the figures in docs/reference/benchmarks.md."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
TOOLS = ("single-flight", "turbo", "nx", "wireit", "go-task")


def cells(label):
    page = (DOCS / "reference/benchmarks.md").read_text()
    row = re.findall(rf"(?m)^\| {label} \| ([\d. |]+)$", page)[0]
    return row.replace("|", " ").split()


def panel(left, title, figures, unit):
    yield f'<text x="{left}" y="26" font-weight="bold">{title}</text>'
    for place, (tool, figure) in enumerate(zip(TOOLS, figures, strict=True)):
        top, width = 42 + 26 * place, 200 * float(figure) / max(map(float, figures))
        colour = "#8c959f" if place else "#1a7f37"
        yield f'<text x="{left}" y="{top + 14}">{tool}</text>'
        yield f'<rect x="{left + 90}" y="{top}" width="{width:.0f}" height="18" fill="{colour}"/>'
        yield f'<text x="{left + 96 + width:.0f}" y="{top + 14}">{figure} {unit}</text>'


def main():
    herd = [cells(f"failing, 17 x {tool}")[1] for tool in TOOLS]
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" width="780" height="184" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="780" height="184" rx="6" fill="#fff"/>',
        *panel(16, "17 callers of one failing check", herd, "s"),
        *panel(400, "A reuse, 23,000 files", cells("reuse, 23,000 files"), "ms"),
        "</svg>\n",
    ]
    (DOCS / "benchmarks.svg").write_text("\n".join(parts))


if __name__ == "__main__":
    main()
