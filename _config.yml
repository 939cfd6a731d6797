title: relprobe
author: The relprobe authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", build, dist, lib, runs, scripts, tests]

# `make link` and `make publish` set the address from the git remote.
repository:
  url: ""
  branch: main

execute:
  execute_notebooks: "off"
  stderr_output: remove

parse:
  # No linkify or substitution: either would turn words from a user's data into markup.
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  config:
    # Jupyter Book's own list, less Thebe and intersphinx, which call on the network.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - relprobe.pages
    html_context: {default_mode: auto}
    html_math_renderer: mathml
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
      search_bar_text: Search this book
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    nb_merge_streams: true
    nb_mime_priority_overrides: [[html, application/vnd.vegalite.v5+json, 1]]
    nb_render_markdown_format: myst
    smartquotes: false
    toc_object_entries: false
