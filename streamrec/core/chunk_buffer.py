"""The output stream of a ZIP file that is yielded while it is written."""

import io
from collections.abc import Buffer


class ChunkBuffer(io.RawIOBase):
    """An unseekable stream that buffers what is written until `pop_bytes`."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: Buffer, /) -> int:
        self._chunks.append(bytes(data))
        return len(self._chunks[-1])

    def pop_bytes(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)
