"""The server's state, and which function answers which request."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from fuzzylang import __version__
from fuzzylang.lsp.checker import Checker
from fuzzylang.lsp.completion import complete
from fuzzylang.lsp.document import LEGEND, Document
from fuzzylang.model import Diagnostic, FuzzyError, Severity, Source, Span

# Findings about older text stay visible for up to this long, so that they do not flicker.
_STALE_SECONDS = 1.0
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}
_TOP = Span(1, 1, 1, 1)
_FIX = types.CodeActionKind.QuickFix
_ANSWERS: dict[str, Callable[[Document, Any], Any]] = {
    types.TEXT_DOCUMENT_HOVER: Document.hover,
    types.TEXT_DOCUMENT_DEFINITION: Document.definition,
    types.TEXT_DOCUMENT_REFERENCES: Document.references,
    types.TEXT_DOCUMENT_PREPARE_RENAME: Document.prepare_rename,
    types.TEXT_DOCUMENT_RENAME: Document.rename,
    types.TEXT_DOCUMENT_DOCUMENT_SYMBOL: Document.outline,
    types.TEXT_DOCUMENT_FORMATTING: Document.formatting,
    types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL: Document.semantic_tokens,
}


def serve() -> bool:
    """Answer an editor on standard input and output. Tells whether it ended with `shutdown`."""
    # Whole texts: pygls would apply partial changes to lines split at form feeds and U+2028 too.
    server = LanguageServer("fuzzylang", __version__, types.TextDocumentSyncKind.Full)
    documents: dict[str, Document] = {}
    checks: dict[str, asyncio.Task[list[Diagnostic]]] = {}
    checker, shut_down = Checker(), asyncio.Event()
    # Reading a large file takes seconds. In a thread, it does not hold up completion.
    reader = ThreadPoolExecutor(1)

    def forget(uri: str) -> None:
        if documents.pop(uri, None):
            checks.pop(uri).cancel()

    def show(document: Document, found: list[Diagnostic]) -> None:
        shown = [_to_editor(document, finding) for finding in found]
        params = types.PublishDiagnosticsParams(document.uri, shown, document.version)
        server.text_document_publish_diagnostics(params)

    async def check(document: Document) -> list[Diagnostic]:
        clearing = asyncio.get_running_loop().call_later(_STALE_SECONDS, show, document, [])
        try:
            found = await checker.check(document.source)
        finally:
            clearing.cancel()
        show(document, found)
        return found

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def change(params: Any) -> None:
        uri, workspace = params.text_document.uri, server.workspace
        source = Source(to_fs_path(uri) or uri, workspace.get_text_document(uri).source)
        forget(uri)
        version = params.text_document.version
        documents[uri] = Document(uri, version, source, workspace.position_codec)
        checks[uri] = asyncio.create_task(check(documents[uri]))

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def close(params: types.DidCloseTextDocumentParams) -> None:
        uri = params.text_document.uri
        forget(uri)
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))

    @server.feature(types.SHUTDOWN)
    def shutdown(_: None) -> None:
        shut_down.set()
        for uri in list(documents):
            forget(uri)
        checker.stop()

    @server.feature(types.TEXT_DOCUMENT_COMPLETION)
    def completion(params: types.CompletionParams) -> list[types.CompletionItem] | None:
        document = documents.get(params.text_document.uri)
        return complete(document, params) if document else None

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([_FIX]))
    async def quick_fixes(params: types.CodeActionParams) -> list[types.CodeAction]:
        uri, first, last = params.text_document.uri, params.range.start.line, params.range.end.line
        if document := documents.get(uri):
            await asyncio.wait([checks[uri]])
        if document is None or document is not documents.get(uri):
            return []
        actions = []
        for finding in checks[uri].result():
            span = finding.span or _TOP
            for fix in finding.fixes if span.line - 1 <= last and first < span.end_line else ():
                shown, edit = _to_editor(document, finding), document.workspace_edit(*fix.edits)
                actions.append(types.CodeAction(fix.title, _FIX, [shown], edit=edit))
        return actions

    async def answer(function: Callable[[Document, Any], Any], params: Any) -> Any:
        document = documents.get(params.text_document.uri)

        def respond() -> Any:
            if document is not documents.get(params.text_document.uri):
                raise JsonRpcException("the file has changed", types.LSPErrorCodes.ContentModified)
            return function(document, params) if document else None

        try:
            return await asyncio.wrap_future(reader.submit(respond))
        except FuzzyError as error:
            message = error.diagnostics[0].message
            raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed) from None

    for method, function in _ANSWERS.items():
        options = LEGEND if function is Document.semantic_tokens else None
        server.feature(method, options)(partial(answer, function))
    try:
        server.start_io()
    finally:
        checker.stop()
    return shut_down.is_set()


def _to_editor(document: Document, finding: Diagnostic) -> types.Diagnostic:
    related = [
        types.DiagnosticRelatedInformation(document.location(other.span), other.message)
        for other in finding.related
        if other.span
    ]
    unplaced = [other.message for other in finding.related if not other.span]
    return types.Diagnostic(
        document.range(finding.span or _TOP),
        "\n".join(filter(None, [finding.message, finding.hint, *unplaced])),
        _SEVERITIES[finding.severity],
        finding.code,
        source="fuzzylang",
        related_information=related or None,
    )
