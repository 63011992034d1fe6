"""Sphinx settings. The build needs no network, but a reader's browser fetches MathJax."""

import skbandit

project = "skbandit"
author = "The skbandit developers"
copyright = author
version = release = skbandit.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates", "sg_execution_times.rst"]
default_role = "literal"
smartquotes = False  # option values are quoted strings
toc_object_entries_show_parents = "hide"

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "capture_repr": (),
    "write_computation_times": False,
    "inspect_global_variables": False,
}

html_theme = "pydata_sphinx_theme"
html_title = "skbandit"
html_show_sourcelink = False
html_theme_options = {
    "header_links_before_dropdown": 8,
    "navbar_align": "left",
    # The guide has no second sidebar, so that its lines of code fit.
    "secondary_sidebar_items": {
        page: ["page-toc"]
        for page in ("api", "generated/*", "labs", "theory", "models", "benchmarks")
    },
}
html_sidebars = {
    page: [] for page in ("getting_started", "labs", "theory", "models", "benchmarks", "changelog")
}
