"""Compiles exported tables with a real TeX engine."""

import re
import subprocess

from tests.support.programs import find_program, missing


def compile_tables(folder, tables):
    """Sets them in an `article`, with only the packages that they ask for. Returns what does not fit, from the log."""
    engine = find_program("pdflatex")
    if subprocess.run([find_program("kpsewhich"), "booktabs.sty"], capture_output=True).returncode:
        missing("LaTeX's booktabs is not installed")
    needs = sorted({table.partition("\n")[0].removeprefix("% Needs ") for table in tables})
    body = "".join(f"{table}\\clearpage\n" for table in tables)
    document = rf"\documentclass{{article}}{''.join(needs)}\begin{{document}}" + f"\n{body}\\end{{document}}\n"
    (folder / "paper.tex").write_text(document)
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "-draftmode", "paper.tex"]
    for _ in range(2):  # A longtable has its final widths in the second pass.
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=120)
        assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "paper.log").read_text(errors="replace")
    return re.findall(r"^.*(?:Overfull|Float too large|Missing character).*$", log, re.MULTILINE)
