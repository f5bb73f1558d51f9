"""A Functional Mock-up Unit of FMI 2: the C for devices, inside the standard's functions."""

import io
import platform
import re
import sys
import uuid
import zipfile

from fuzzylang.base import Namer, identifier
from fuzzylang.compiler.targets.c.device import Device
from fuzzylang.compiler.targets.origin import origin_of
from fuzzylang.compiler.targets.spelling import templates
from fuzzylang.model import FuzzyError, System

# It comes first and never changes, so the archive's first line tells that it may be replaced.
_NOTE = {"documentation/origin.txt": "A fuzzy rule base, compiled by fuzzylang.\n"}
_NOT_IN_NAMES = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")
_PLATFORMS = {
    "Linux": ("linux", ".so"),
    "Darwin": ("darwin", ".dylib"),
    "Windows": ("win", ".dll"),
}


class MockUpUnit:
    """`texts` are its files but the binary, by their paths. `main` includes the other sources."""

    def __init__(self, system: System, stem: str) -> None:
        variables = *system.inputs, *system.results
        for variable in variables:
            if found := _NOT_IN_NAMES.search("".join([variable.name, *variable.labels])):
                message = f"FMI allows no character U+{ord(found[0]):04X} in a name or a label"
                raise FuzzyError.of(message, variable.span, "rename it").placed(system.source)
        self.identifier = re.sub(r"^(?![A-Za-z])", "rules_", identifier(stem))
        rules = f"{self.identifier}_rules"
        device = Device(system, rules)
        sources = {f"sources/{rules}.c": device.source(), f"sources/{rules}.h": device.header()}
        free = Namer((variable.name for variable in variables), str.lower).unique
        context = {
            "system": system,
            "identifier": self.identifier,
            "names": device.names,
            "guid": uuid.uuid5(uuid.NAMESPACE_OID, origin_of(system).digest + self.identifier),
            "status": free("status"),
            "types": {each.name: free(f"{each.name}_labels") for each in variables if each.nominal},
            "Namer": Namer,
        }
        render = templates(__package__).get_template
        self.main = f"sources/{self.identifier}.c"
        self.texts = _NOTE | sources
        self.texts[self.main] = render("fmu.c.jinja").render(context, rules=rules)
        self.texts["modelDescription.xml"] = render("fmu.xml.jinja").render(context)

    def archive(self, library: bytes | None = None) -> bytes:
        files = {path: text.encode() for path, text in self.texts.items()}
        if library and platform.system() in _PLATFORMS:
            system, suffix = _PLATFORMS[platform.system()]
            bits = 64 if sys.maxsize > 2**32 else 32
            files[f"binaries/{system}{bits}/{self.identifier}{suffix}"] = library
        # Without dates or compression, the bytes depend on no clock and no version of zlib.
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for path, content in files.items():
                entry = zipfile.ZipInfo(path)
                entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a file of Unix
                archive.writestr(entry, content)
        return data.getvalue()

    def is_saved_as(self, path: str) -> bool:
        """Binaries do not count, as they differ from one compiler to the next."""
        try:
            with zipfile.ZipFile(path) as archive:
                return all(archive.read(name) == text.encode() for name, text in self.texts.items())
        except (OSError, KeyError, zipfile.BadZipFile):
            return False
