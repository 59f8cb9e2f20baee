# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Sphinx's settings: sphinx-build Documentation build/html"""
import re
from pathlib import Path

project = "Soft-MU"
changelog = (Path(__file__).parents[1] / "debian/changelog").read_text()
release = re.split("[()]", changelog)[1]

# diagnosing.rst includes this table, which is not a page.
exclude_patterns = ["reason-table.rst"]
highlight_language = "none"
nitpicky = True
# Options such as --json must keep both of their dashes.
smartquotes = False
html_show_copyright = False
html_theme_options = {"page_width": "75em"}
