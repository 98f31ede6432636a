"""Detection, validation and redaction of stream URLs."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from streamrec.core.secret_masking import MASK, mask_label_secrets
from streamrec.errors import UsageError

_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps")
# Also matches a URL that lacks a slash or its scheme, so that no error quotes it as a file name.
_URL_PATTERN = re.compile(
    rf"\s*(\w\w+://|({'|'.join(_SCHEMES)}):/|[^/\\:]+:[^/\\]*@)", re.IGNORECASE
)
# The cameras of one recorder often differ only in the query, and need distinct labels.
_CHANNEL_PARAMETER_PATTERN = re.compile(
    r"(channel|chn?|subtype|stream|cam|camera|monitor|profile|src)=[\w.*-]*", re.IGNORECASE
)
# Some cameras use a path such as `/user=admin_password=secret_channel=1`.
_PATH_SECRET_PATTERN = re.compile(
    r"(pass|password|passwd|pwd|token|key|auth|secret)=.*?(?=[&_;](?:channel|stream)=|$)",
    re.IGNORECASE,
)
_MIN_MASKED_PASSWORD_LENGTH = 7
"""A shorter password can equal an ordinary path segment, such as "1" or "stream", by chance."""


def is_url(text: str) -> bool:
    """Return whether `text` looks like a URL, including a malformed one."""
    return bool(_URL_PATTERN.match(text))


def is_remote_source(source: str | os.PathLike[str]) -> bool:
    """Return whether `source` is a URL and not an existing file. If so, never quote it."""
    return is_url(os.fspath(source)) and not Path(source).exists()


def redact_url(url: str) -> str:
    """Return `url` without user, password or tokens. An error from here never quotes `url`."""
    try:
        parts = urlsplit(url)
        # An unescaped / ? or # in a password ends the host early, and leaves an @ after it.
        has_misplaced_at_sign = "@" in parts.path + parts.fragment or (
            not parts.path and "@" in parts.query
        )
        is_valid = parts.hostname and parts.port != 0 and not has_misplaced_at_sign
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError(
            "A stream's URL must look like rtsp://user:password@host:554/path, with any "
            "/ ? # or @ in the password or path written as %2F %3F %23 or %40."
        )
    if not url.startswith(tuple(f"{scheme}://" for scheme in _SCHEMES)):
        raise UsageError(
            "A stream's URL must start with rtsp://, rtsps://, http://, https://, rtmp:// or "
            "rtmps://."
        )
    host = parts.netloc.rpartition("@")[2]
    path = _PATH_SECRET_PATTERN.sub(rf"\1={MASK}", parts.path)
    if len(password := unquote(parts.password or "")) >= _MIN_MASKED_PASSWORD_LENGTH:
        path = "/".join(MASK if unquote(part) == password else part for part in path.split("/"))
    query = "&".join(filter(_CHANNEL_PARAMETER_PATTERN.fullmatch, parts.query.split("&")))
    return mask_label_secrets(f"{parts.scheme}://{host}{path}{'?' if query else ''}{query}")


def get_url_origin(url: str) -> str:
    """Return `scheme://host:port` for log records, which omit the path: it may be a secret."""
    parts = urlsplit(redact_url(url))
    return f"{parts.scheme}://{parts.netloc}"
