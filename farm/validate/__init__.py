"""Stages an environment on boards, runs the suites in it, and reaches a verdict for each."""

from farm.validate.fleet import validate
from farm.validate.job import Job
from farm.validate.verdict import exit_code

__all__ = ["Job", "exit_code", "validate"]
