"""A validation as JUnit XML, as one HTML page, and as Markdown."""

from farm.validate.reports.junit import junit
from farm.validate.reports.pages import html, markdown

__all__ = ["html", "junit", "markdown"]
