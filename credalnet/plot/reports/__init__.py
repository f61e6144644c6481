"""The HTML report: its analyses, its words, and the page."""
