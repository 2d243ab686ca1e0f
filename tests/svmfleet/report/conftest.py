"""Fixtures for the tests of the report."""

import pytest
from browser import browser, page  # noqa: F401

from svmfleet.report.page import sections


@pytest.fixture
def read():
    """A result's sections, by title."""
    return lambda result: {section.title: section for section in sections(result)}
