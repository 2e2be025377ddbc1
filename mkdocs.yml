site_name: fbetacut
site_dir: build/site
use_directory_urls: false # so that the site opens from disk
exclude_docs: "*.py"

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another site
  navigation_depth: 2
extra_css: [css/manual.css]

markdown_extensions:
  - toc: { permalink: true }

nav:
  - Home: index.md
  - Tutorial:
      - tutorial/first-model.md
      - tutorial/daily-job.md
  - Guides:
      - guides/train.md
      - guides/files.md
      - guides/databases.md
      - guides/text.md
      - guides/own-scores.md
      - guides/segments.md
      - guides/get-labels.md
      - guides/labels.md
      - guides/backtest.md
      - guides/score.md
      - guides/explain.md
      - guides/large-tables.md
      - guides/serve.md
      - guides/python.md
      - guides/gate.md
      - guides/rollback.md
      - guides/rethreshold.md
      - guides/limits.md
      - guides/schedule.md
      - guides/browser.md
      - guides/model-page.md
      - guides/audit.md
      - guides/mlflow.md
      - guides/docker.md
      - guides/access.md
      - guides/recover.md
  - Reference:
      - reference/commands.md
      - reference/job-files.md
      - reference/settings.md
      - reference/json.md
      - reference/metrics.md
      - reference/python.md
      - reference/tables.md
      - reference/outputs.md
      - reference/glossary.md
  - Evidence:
      - evidence/method.md
      - evidence/accuracy.md
      - evidence/labeling.md
      - evidence/text.md
      - evidence/own-scores.md
      - evidence/segments.md
      - evidence/drift.md
      - evidence/checks.md
      - evidence/speed.md
      - evidence/reading.md
      - evidence/reliability.md
      - evidence/theory.md
  - Contributing:
      - contributing/index.md
      - contributing/architecture.md
      - contributing/extending.md
