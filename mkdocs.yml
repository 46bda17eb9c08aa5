site_name: catebench
# Pages link to files, so that the site also works from a disk.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # It would come from another host.
  navigation_depth: 2
extra_css: [style.css]
exclude_docs: tools/
hooks: [docs/tools/front_pages.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: "#"}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [framework]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
            separate_signature: true
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - first-analysis.md
      - glossary.md
  - Your study:
      - data.md
      - clusters.md
      - arms.md
      - report.md
      - sweeps.md
      - sharing.md
  - Methods:
      - analyses.md
      - policy.md
      - estimators.md
      - designs.md
      - experiments.md
      - metrics.md
      - benchmarks.md
  - Two papers:
      - jobs-first.md
      - college.md
  - Programming:
      - api.md
      - plugins.md
      - hooks.md
      - architecture.md
      - changelog.md
