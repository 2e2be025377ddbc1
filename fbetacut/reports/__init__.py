"""Results as plots, HTML, Markdown and terminal tables."""
