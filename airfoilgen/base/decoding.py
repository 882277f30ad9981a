"""Bytes as text."""

import charset_normalizer


def decode(content: bytes) -> str:
    # The encodings that editors and spreadsheets write. Digits do not look like prose, so the test for that is off.
    text = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=16,
        threshold=100,
        cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"],
        preemptive_behaviour=False,
    ).best()
    return str(text or "")
