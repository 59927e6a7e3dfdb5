"""Which encoding a text that is not UTF-8 is in."""

import re
from contextlib import suppress

WESTERN = "cp1252"  # what Excel saves in western Europe and the Americas
_ALPHABETS = ("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíñóúü¿¡", "áàâãçéêíóôõú", "àèéìòù", "åæøäöé")
_SIGNS = set("°µ²³£€¥§©®™±×·«»‘’“”„–—…ºª\u00a0")
_OTHER_SCRIPT = re.compile(r"[^\x00-\x7f\W]{4}|[a-z][³£¥¿][a-z]")  # Polish ł and ż read as signs


def guessed(data: bytes) -> str | None:
    """charset-normalizer needs sentences. It takes a lone °C for Korean, and French for Czech."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in data and _is_western(data.decode(WESTERN)):
            return WESTERN
    import charset_normalizer

    match = charset_normalizer.from_bytes(data).best()
    return None if match is None or "\0" in str(match) else match.encoding


def _is_western(text: str) -> bool:
    letters = {character.lower() for character in set(text) - _SIGNS if not character.isascii()}
    return any(letters <= set(alphabet) for alphabet in _ALPHABETS) and not _OTHER_SCRIPT.search(text)
