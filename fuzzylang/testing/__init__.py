"""Running `test` blocks, and telling how they went."""

from fuzzylang.testing.running import run_tests
from fuzzylang.testing.text import caveat_text, junit_xml, run_data, run_text
from fuzzylang.testing.verdicts import Verdict
