"""TLS certificates: loading the user's, and generating a self-signed one."""

import ipaddress
import os
import ssl
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NoReturn

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from streamrec.errors import OutputError, UsageError

_VALIDITY = timedelta(days=820)  # Apple's systems reject a validity period of over 825 days.
_RENEWAL_MARGIN = timedelta(days=90)


def create_tls_context(certificate_path: Path, key_path: Path | None) -> ssl.SSLContext:
    """Load a PEM certificate chain. If `key_path` is None, the key must be in the same file."""
    key_path = key_path or certificate_path

    def reject_passphrase() -> NoReturn:  # By default, OpenSSL would wait for terminal input.
        raise UsageError(f"The TLS key {key_path} is encrypted; remove its passphrase.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        for path in (certificate_path, key_path):
            path.open("rb").close()  # The errors of `load_cert_chain` do not name the file.
        context.load_cert_chain(certificate_path, key_path, reject_passphrase)
    except ssl.SSLError:
        raise UsageError(
            f"{certificate_path} is not a PEM certificate whose private key is in {key_path}."
        ) from None
    except OSError as error:
        raise UsageError(f"{error.filename} cannot be read: {error.strerror}.") from None
    return context


def ensure_certificate(certificate_path: Path, key_path: Path, hosts: Iterable[str]) -> str:
    """Generate a self-signed certificate for `hosts` unless a usable one exists.

    Return its SHA-256 fingerprint. Reuse keeps the clients' trust valid across restarts.
    """
    names = [_create_general_name(host) for host in sorted(hosts)]
    certificate = _load_reusable_certificate(certificate_path, key_path, names)
    if certificate is None:
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = _sign_certificate(key, names)
        pem = serialization.Encoding.PEM
        key_pem = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        _write_file(key_path, key_pem, 0o600)
        _write_file(certificate_path, certificate.public_bytes(pem), 0o644)
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def _create_general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        pass
    try:
        return x509.DNSName(host.encode("idna").decode())
    except UnicodeError:
        raise UsageError(f"{host!r} is not a valid host name.") from None


def _load_reusable_certificate(
    certificate_path: Path, key_path: Path, names: list[x509.GeneralName]
) -> x509.Certificate | None:
    """Return None if the certificate is missing or damaged, expires soon or lacks a name."""
    try:
        create_tls_context(certificate_path, key_path)
        certificate = x509.load_pem_x509_certificate(certificate_path.read_bytes())
        extension = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
    except ValueError, x509.ExtensionNotFound:
        return None
    renewal_time = certificate.not_valid_after_utc - _RENEWAL_MARGIN
    is_current = certificate.not_valid_before_utc <= datetime.now(UTC) < renewal_time
    return certificate if is_current and set(names) <= set(extension.value) else None


def _sign_certificate(
    key: ec.EllipticCurvePrivateKey, names: list[x509.GeneralName]
) -> x509.Certificate:
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "streamrec")])
    start = datetime.now(UTC) - timedelta(days=1)  # A client's clock may be behind.
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _VALIDITY)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        # A client that trusts this certificate must not accept others that its key signs.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )


def _write_file(path: Path, content: bytes, mode: int) -> None:
    try:
        path.unlink(missing_ok=True)  # `mode` applies only to a new file.
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}.") from None
