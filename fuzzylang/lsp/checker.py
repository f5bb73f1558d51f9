"""Checks in a process of their own, so that they hold up no request and can be abandoned.

That process runs this module: a pickled `Source` goes in, and its pickled findings come out.
"""

import asyncio
import gc
import os
import pickle
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from subprocess import PIPE, Popen
from typing import Any

from fuzzylang.checks import Config, lint, load_config
from fuzzylang.model import Diagnostic, FuzzyError, Related, Severity, Source
from fuzzylang.syntax.reader import read

# An editor slows down long before anyone has read this many.
MAX_FINDINGS = 1_000
MAX_RELATED = 5

# -P keeps the folder that the editor has open from shadowing installed modules.
_COMMAND = sys.executable, "-P", "-m", __name__
# A new process takes about this long to start, so an outdated check may run on as long.
_GRACE_SECONDS = 1.0


class Checker:
    def __init__(self) -> None:
        self._process = Popen(_COMMAND, stdin=PIPE, stdout=PIPE)
        # Not asyncio's own threads, which it waits for before anyone can stop the process.
        self._thread = ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()
        self._running: asyncio.Future[list[Diagnostic]] | None = None
        self._deadline = 0.0

    async def check(self, source: Source) -> list[Diagnostic]:
        """Cancel it when the text has changed."""
        async with self._turn:
            if self._running:
                await asyncio.wait([self._running], timeout=self._deadline - time.monotonic())
                if not self._running.done():
                    self.stop()
            if self._process.poll() is not None:
                self._process = Popen(_COMMAND, stdin=PIPE, stdout=PIPE)
            self._running = asyncio.wrap_future(self._thread.submit(_ask, self._process, source))
            self._deadline = time.monotonic() + _GRACE_SECONDS
            return await asyncio.shield(self._running)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def _ask(process: Any, source: Source) -> list[Diagnostic]:
    try:
        pickle.dump(source, process.stdin)
        process.stdin.flush()
        return list(pickle.load(process.stdout))
    except (OSError, EOFError, pickle.UnpicklingError):
        process.kill()
        process.wait()
        return [Diagnostic("the checks stopped unexpectedly", hint="the server's log says why")]


def findings(source: Source) -> list[Diagnostic]:
    """The file's errors, or else those of `lint`, under the project's settings if it was saved."""
    reading, path = read(source), source.name
    found = reading.errors
    if reading.system:
        try:
            config = load_config(path) if os.path.isabs(path) else Config()
        except FuzzyError as error:
            return [Diagnostic(f"{d.file}: {d.message}", hint=d.hint) for d in error.diagnostics]
        found = [] if config.excludes(path) else lint(reading.system, config=config)
    if len(found) > MAX_FINDINGS:
        message = f"{len(found) - MAX_FINDINGS:,} more findings are not shown"
        more = Diagnostic(message, None, "`fuzzylang lint` lists them all", "more", Severity.NOTE)
        most_severe = sorted(found, key=lambda finding: list(Severity).index(finding.severity))
        found = [*most_severe[:MAX_FINDINGS], more]
    return list(map(_trimmed, found))


def _trimmed(finding: Diagnostic) -> Diagnostic:
    related = finding.related
    if len(related) > MAX_RELATED:
        more = Related(f"{len(related) - MAX_RELATED:,} more places are not listed", None)
        related = (*related[:MAX_RELATED], more)
    return replace(finding, related=related, source=None)


if __name__ == "__main__":
    gc.freeze()  # spares every later collection a walk through the imported modules
    with suppress(EOFError):
        while True:
            pickle.dump(findings(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
