"""Masking of the access tokens that some cameras put in a URL's path.

A path cannot be dropped, because it distinguishes the cameras of one recorder. A stream name
consists of words and small numbers, and is kept. Any other segment is replaced by a short hash.
"""

import hashlib
import re
import unicodedata
from urllib.parse import unquote

MASK = "***"

_LABEL_PATTERN = re.compile(r"((?:rtsps?|https?|rtmps?)://[^/?]*)(.*)", re.DOTALL)
_SEGMENT_PATTERN = re.compile(r"[^/?&;=]++(?!=[^=/])")
"""A path segment or a parameter's value, but not a parameter's name."""
_EXTENSION_PATTERN = re.compile(r"\.(m3u8|mjpe?g|jpe?g|mp4|mkv|ts|flv|sdp|cgi)$")
_UNIFI_PORTS = (":7441", ":7447")
"""On UniFi Protect's RTSPS and RTSP ports, every path of the token's form is a token."""
_UNIFI_TOKEN_PATTERN = re.compile(r"[A-Za-z0-9]{16}")
_TOKEN_PATTERN = re.compile(
    r"secret(?!ar)|passw|token|apikey"
    r"|(?=\d{0,11}[a-f])[0-9a-f]{12}|[0-9a-f]{8}-[0-9a-f]{4}-"  # hexadecimal, UUID
    r"|([a-z0-9]{4}-){4}[a-z0-9]{4}",  # an RTMP stream key
    re.IGNORECASE,
)
_TERM_PATTERN = re.compile(
    r"[hx]\.?26[45]|m?jpe?g|mpe?g4?|m3u8|mp4|rt[sm]?p|https?|hls|cgi|sdp|cctv|[nd]vr|ptz|nph"
    r"|\d{3,4}x\d{3,4}|\d{3,4}p\b|(?<!\d)20\d\d[01]\d[0-3]\d([_T-]?\d{6})?(?!\d)",
    re.IGNORECASE,
)
_PIECE_PATTERN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_DIGRAPH_PATTERN = re.compile(r"s?ch|ck|[gpstw]h|n[dgt]|st|qu|(.)\1")
_UNPRONOUNCEABLE_PATTERN = re.compile(r"[^aeiouy]{4}|[aeiou]{4}|q|[jvxz][^aeiouy]|^[^aeiouy]+$")
_MIN_TOKEN_LENGTH = 8
_MAX_NUMBER_LENGTH = 4
_MAX_WORD_LENGTH = 24


def mask_label_secrets(label: str) -> str:
    """Replace each token in a URL without credentials by `***` and 8 digits of its hash.

    The function is idempotent, and returns any label that is not a stream's URL unchanged.
    """
    if not (parts := _LABEL_PATTERN.fullmatch(label)):
        return label
    origin, path = parts.groups()

    def mask_segment(match: re.Match[str]) -> str:
        stem = _EXTENSION_PATTERN.sub("", match[0])
        is_unifi_token = origin.endswith(_UNIFI_PORTS) and _UNIFI_TOKEN_PATTERN.fullmatch(stem)
        if stem.startswith(MASK) or not (is_unifi_token or _is_token(stem)):
            return match[0]
        digest = hashlib.sha256(stem.encode(errors="replace")).hexdigest()[:8]
        return MASK + digest + match[0].removeprefix(stem)

    return origin + _SEGMENT_PATTERN.sub(mask_segment, path)


def _is_token(segment: str) -> bool:
    """Return whether `segment` looks random, as opposed to words and small numbers."""
    text = unicodedata.normalize("NFKD", unquote(segment)).encode("ascii", "ignore").decode()
    if len(text) < _MIN_TOKEN_LENGTH:
        return False
    if _TOKEN_PATTERN.search(text):
        return True
    runs = re.findall(r"[A-Za-z0-9]+", _TERM_PATTERN.sub(" ", text))
    return sum(map(_count_random_characters, runs)) >= _MIN_TOKEN_LENGTH


def _count_random_characters(run: str) -> int:
    """Return the length of an alphanumeric `run`, or 0 if it is a name such as `FrontDoor2`."""
    pieces = _PIECE_PATTERN.findall(run)
    if len(pieces) <= 2 and len(run) <= 3:  # an abbreviation or index, such as "ch1"
        return 0
    noise = [piece for piece in pieces if not _is_word(piece)]
    numbers = [piece for piece in noise if piece.isdecimal() and len(piece) <= _MAX_NUMBER_LENGTH]
    if noise == numbers and len(numbers) <= max(2, len(pieces) - len(numbers)):
        return 0
    # A name may contain one abbreviation, as in "ESVideoTest" or "ch01".
    others = [piece for piece in noise if piece not in numbers]
    is_name = len(others) == 1 and len(others[0]) <= 2 and len(numbers) <= 1
    return 0 if is_name and (len(run) > 4 or len(pieces) == 2) else len(run)


def _is_word(piece: str) -> bool:
    letters = _DIGRAPH_PATTERN.sub(lambda match: match[1] or "t", piece.lower())
    return (
        piece.isalpha()
        and 3 <= len(piece) <= _MAX_WORD_LENGTH
        and not _UNPRONOUNCEABLE_PATTERN.search(letters)
    )
