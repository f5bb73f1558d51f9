"""The `fuzzylang` command: finds the subcommands and turns failures into messages."""

import errno
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from typing import Any, BinaryIO

import click

from fuzzylang import __version__
from fuzzylang.cli import commands
from fuzzylang.cli.common import FAILED, reported
from fuzzylang.model import FuzzyError

_INTERRUPTED = 130
_PIPE_CLOSED = 141
# Each of these would end the process on the spot. No system has them all.
_FATAL_SIGNALS = "HUP", "TERM", "QUIT", "ALRM", "XCPU", "USR1", "USR2", "BREAK"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(commands.MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        if module := commands.MODULES.get(cmd_name):
            return getattr(import_module(f"{commands.__name__}.{module}"), f"command_{cmd_name}")
        return None

    def main(self, *arguments: Any, **named: Any) -> Any:
        with _portable_streams():
            try:
                return super().main(*arguments, **named)
            except _ClosedPipe:
                sys.exit(_PIPE_CLOSED)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _exiting_on_signals():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(_INTERRUPTED)
        except BrokenPipeError:  # a named pipe that was given as the output
            ctx.exit(_PIPE_CLOSED)
        except (FuzzyError, OSError) as error:
            reported(error)
            ctx.exit(FAILED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fuzzylang")
def main() -> None:
    """Write, check, learn and compile fuzzy rule bases.

    Exit status: 0 fine; 1 findings, failed tests or differences; 2 the command could not do
    its job.
    """


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Within the block a fatal signal raises `SystemExit`, so that half-written files are removed.

    A signal that is already ignored, as under `nohup`, stays so.
    """
    known = [each for each in signal.Signals if each.name.removeprefix("SIG") in _FATAL_SIGNALS]
    numbers = [number for number in known if signal.getsignal(number) is signal.SIG_DFL]

    def handle_all(handler: Any) -> None:
        for number in numbers:
            signal.signal(number, handler)

    def leave(number: int, _frame: object) -> None:
        # A closing terminal sends its signal twice, and the second would cut the clean-up short.
        handle_all(lambda *_: None)
        sys.exit(128 + number)

    handle_all(leave)
    try:
        yield
    finally:
        handle_all(signal.SIG_DFL)


class _ClosedPipe(BaseException):
    """The reader has gone. Like an interrupt, this passes the handlers of a file's errors."""


class _Stream(io.RawIOBase):
    """Raises `_ClosedPipe` for EPIPE, and for EINVAL, which is what Windows reports."""

    def __init__(self, target: BinaryIO) -> None:
        self._target = target

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._target.isatty()

    def fileno(self) -> int:
        return self._target.fileno()

    def write(self, data: Any) -> int:
        try:
            written = self._target.write(data)
            self._target.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            with suppress(io.UnsupportedOperation):  # a stream need not have a descriptor
                if os.path.isfile(self.fileno()):
                    raise
                # Python flushes its streams once more as it exits.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            raise _ClosedPipe from None
        return written


@contextmanager
def _portable_streams() -> Iterator[None]:
    """Within the block, a character that a stream's encoding lacks is written as an escape."""
    with ExitStack() as stack:
        for stream, redirect in (sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr):
            if isinstance(stream, io.TextIOWrapper):
                buffer = io.BufferedWriter(_Stream(stream.buffer))
                text = io.TextIOWrapper(
                    buffer, stream.encoding, "backslashreplace", line_buffering=True
                )
                stack.callback(_close, text)
                stack.enter_context(redirect(text))
        yield


def _close(stream: io.TextIOWrapper) -> None:
    # Commands flush what they write, so what fails here has been reported already.
    with suppress(OSError, _ClosedPipe):
        stream.close()
