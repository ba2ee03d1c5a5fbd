"""A call's output, of which only the head and tail are ever held."""

from . import OUTPUT_CHARACTERS

HALF = OUTPUT_CHARACTERS // 2 - 50
KEPT_BYTES = 4 * OUTPUT_CHARACTERS


class Output:
    def __init__(self) -> None:
        self._kept = bytearray()
        self._total = 0

    def add(self, data: bytes) -> None:
        self._total += len(data)
        self._kept += data
        del self._kept[KEPT_BYTES:-KEPT_BYTES]

    def note(self, text: str) -> None:
        gap = "\n" if self._kept and not self._kept.endswith(b"\n") else ""
        self.add(f"{gap}[{text}]\n".encode())

    def text(self) -> str:
        text = self._kept.decode(errors="replace")
        if len(text) <= OUTPUT_CHARACTERS:
            return text
        return f"{text[:HALF]}\n[... cut: {self._total:,} bytes in all ...]\n{text[-HALF:]}"
