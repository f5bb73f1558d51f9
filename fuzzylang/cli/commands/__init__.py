"""The commands. Only the module of the one that runs is imported, and has it as `command_NAME`."""

MODULES = {
    **dict.fromkeys(["lint", "test", "diff", "lsp"], "checking"),
    **dict.fromkeys(["run", "explain", "score", "report"], "evaluating"),
    **dict.fromkeys(["fmt", "convert", "simplify"], "rewriting"),
    **dict.fromkeys(["learn", "tune"], "fitting"),
    "compile": "compile",
}
