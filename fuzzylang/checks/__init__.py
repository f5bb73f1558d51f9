"""The linter. The checks are in `codes`."""

from fuzzylang.checks.codes import CHECKS
from fuzzylang.checks.config import Config, load_config
from fuzzylang.checks.linter import Report, examine, lint, without
