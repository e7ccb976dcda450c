import re

from harness import REPOSITORY


def test_the_example_prints_what_the_page_shows(project):
    page = (REPOSITORY / "docs/reference/key.md").read_text("utf-8")
    [transcript] = re.findall(r"(?s)```console\n\$ (.*?)```", page)
    for step in re.split(r"(?m)^\$ ", transcript):
        command, _, shown = step.partition("\n")
        printed = project.run(["sh", "-c", f"exec 2>&1; {command}"]).out
        assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed)
