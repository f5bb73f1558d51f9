"""`fuzzylang lsp`"""

from importlib.util import find_spec

import click

from fuzzylang.base.diagnostics import install_hint
from fuzzylang.model import FuzzyError


@click.command()
def command_lsp() -> None:
    """Run the language server on standard input and output.

    An editor starts it, and gets errors, lint findings, completion, hover, navigation, renaming,
    formatting and quick fixes for .fz files.

    \b
    Example, in Helix's languages.toml:
      [language-server.fuzzylang]
      command = "fuzzylang"
      args = ["lsp"]
    """
    if find_spec("pygls") is None:
        raise FuzzyError.of("the language server needs pygls", hint=install_hint("lsp"))
    from fuzzylang.lsp.server import serve

    # The protocol asks for status 1 when the editor leaves without `shutdown`.
    raise SystemExit(0 if serve() else 1)
