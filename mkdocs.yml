site_name: credalnet
site_description: "Credal networks: probability bounds with a proof and a witness"
strict: true
use_directory_urls: false # So that the built pages also open straight from the disk.
exclude_docs: "*.py\n__pycache__/"
hooks: [docs/hooks.py]
watch: [credalnet, examples, CHANGELOG.md]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The theme would fetch its fonts from the internet.
  palette: { primary: blue grey, accent: blue }
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs]
extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that GitHub gives, so that one link serves both.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            # A class with more methods that only the packages call lists its public `members`.
            filters: ["!^_", "!^(view|of|narrowing_text)$"]
            extensions: [docs/api_extension.py]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            line_length: 90
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

not_in_nav: |
  /benchmarks/
  /examples/

nav:
  - Start:
      - Home: index.md
      - Tutorial: tutorial.md
      - glossary.md
      - changelog.md
  - Guides:
      - Build a model:
          - networks.md
          - statements.md
          - modelling.md
          - fault-trees.md
          - over-time.md
          - workbench.md
          - elicitation.md
          - judgements.md
          - experts.md
          - learning.md
          - data-tables.md
          - fields.md
      - Ask questions:
          - bounds.md
          - decisions.md
          - diagrams.md
          - observations.md
          - explanations.md
          - sensitivity.md
          - pictures.md
      - Analyse data:
          - classifiers.md
          - classifier-decisions.md
          - classifier-methods.md
          - statistics.md
  - Reference:
      - command-line.md
      - formats.md
      - composition.md
      - limits.md
      - benchmarks.md
      - Python:
          - api.md
          - api/credalnet.md
          - api/model.md
          - api/inference.md
          - api/elicitation.md
          - api/sensitivity.md
          - api/learning.md
          - api/classifiers.md
          - api/stats.md
          - api/io.md
          - api/plot.md
  - Internals:
      - architecture.md
      - engine.md
      - sets.md
      - integer-programs.md
