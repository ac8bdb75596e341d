"""Sphinx settings. ``sphinx-build -W docs docs/_build`` builds the manual and runs the gallery."""

import dca_accessor

project = "dca-accessor"
author = copyright = "The dca-accessor developers"
release = dca_accessor.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
default_role = "py:obj"
myst_heading_anchors = 2
myst_enable_extensions = ["attrs_inline"]
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_rtype = False

sphinx_gallery_conf = {
    "examples_dirs": "../gallery",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py",
    "within_subsection_order": "FileNameSortKey",
    "ignore_repr_types": r"Grid|Axes",
    "image_srcset": ["2x"],
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_sidebars = {"*": []}
html_show_sourcelink = False
html_theme_options = {"header_links_before_dropdown": 6}
