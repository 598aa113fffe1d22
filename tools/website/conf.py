"""Sphinx's settings for the web edition."""

project = html_title = "rlbook"
author = "the rlbook authors"
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",  # MathJax's scripts and fonts, so that no page needs another host
    "tools.website.names",
    "tools.website.terms",
]

nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath", "html_image", "deflist"]
myst_heading_anchors = 3

default_role = "literal"  # docstrings put code between single backticks
add_module_names = False
autodoc_member_order = "bysource"
autodoc_default_options = {"exclude-members": "config_class"}
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
python_use_unqualified_type_names = True
maximum_signature_line_length = 90
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"
viewcode_line_numbers = True

html_theme = "sphinx_book_theme"
html_theme_options = {
    "home_page_in_toc": True,
    "max_navbar_depth": 1,
    "use_fullscreen_button": False,
    "use_download_button": False,  # it would give the page's source, and each chapter links to the real notebook
    "footer_content_items": [],
    "navbar_persistent": [],
}
html_context = {"default_mode": "auto"}  # light or dark, as the reader's system is
html_copy_source = False
html_scaled_image_link = False  # book.js enlarges a picture without leaving the page
html_static_path = ["static"]
html_css_files = ["book.css"]
html_js_files = ["spellings.js", ("search.js", {"defer": "defer"}), "book.js"]
