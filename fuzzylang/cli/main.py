"""The `fuzzylang` command: finds the subcommands and turns failures into messages."""

import errno
import io
import os
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from importlib import import_module
from typing import Any, BinaryIO, TextIO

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
        with redirect_stdout(_portable(sys.stdout)), redirect_stderr(_portable(sys.stderr)):
            return super().main(*arguments, **named)

    def invoke(self, ctx: click.Context) -> Any:
        _exit_on_signals(ctx)
        try:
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


def _exit_on_signals(context: click.Context) -> None:
    """During the command a fatal signal raises `SystemExit`, so half-written files are removed.

    A signal that is already ignored, as under `nohup`, stays so.
    """
    known = [each for each in signal.Signals if each.name.removeprefix("SIG") in _FATAL_SIGNALS]
    numbers = [number for number in known if signal.getsignal(number) is signal.SIG_DFL]

    def leave(received: int, _frame: object) -> None:
        # A closing terminal sends its signal twice, and the second would cut the clean-up short.
        for number in numbers:
            signal.signal(number, lambda *_: None)
        sys.exit(128 + received)

    for number in numbers:
        signal.signal(number, leave)
        context.call_on_close(partial(signal.signal, number, signal.SIG_DFL))


class _Stream(io.BufferedIOBase):
    """Holds nothing back, and ends the command quietly once the reader has gone."""

    def __init__(self, target: BinaryIO) -> None:
        self._target = target

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._target.isatty()

    def fileno(self) -> int:
        return self._target.fileno()

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:  # under `python -u` a write can succeed in part
                rest = rest[self._target.write(rest) :]
            self._target.flush()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports the second
                raise
            with suppress(io.UnsupportedOperation):  # a stream need not have a descriptor
                if os.path.isfile(self.fileno()):
                    raise
                # Python flushes its streams once more as it exits.
                os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            sys.exit(_PIPE_CLOSED)
        return len(data)


def _portable(stream: TextIO) -> TextIO:
    """The stream, on which a character that its encoding lacks is written as an escape."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    buffer: Any = _Stream(stream.buffer)
    return io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", write_through=True)
