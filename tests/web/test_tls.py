from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import serialization

from streamrec.errors import UsageError
from streamrec.web import tls


@pytest.fixture
def pem_paths(tmp_path):
    """The paths of a certificate for localhost and of its key."""
    paths = tmp_path / "server.crt", tmp_path / "server.key"
    tls.ensure_certificate(*paths, ["localhost"])
    return paths


def test_certificate_is_reused_until_it_lacks_a_name_is_damaged_or_expires(pem_paths, monkeypatch):
    fingerprints = [tls.ensure_certificate(*pem_paths, ["localhost"]) for _ in range(2)]
    assert fingerprints[0] == fingerprints[1]
    hosts = ["localhost", "192.0.2.1", "t\xfcr.example"]
    fingerprints.append(tls.ensure_certificate(*pem_paths, hosts))
    assert tls.ensure_certificate(*pem_paths, hosts) == fingerprints[-1]
    pem_paths[1].write_text("")
    fingerprints.append(tls.ensure_certificate(*pem_paths, hosts))
    monkeypatch.setattr(tls, "_RENEWAL_MARGIN", timedelta(days=820))
    fingerprints.append(tls.ensure_certificate(*pem_paths, hosts))
    assert len(set(fingerprints)) == 4
    assert pem_paths[1].stat().st_mode & 0o777 == 0o600


def test_unusable_key_is_reported_with_its_path(pem_paths, tmp_path):
    certificate_path, key_path = pem_paths
    encrypted_pem = serialization.load_pem_private_key(key_path.read_bytes(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"passphrase"),
    )
    (tmp_path / "encrypted.key").write_bytes(encrypted_pem)
    tls.ensure_certificate(tmp_path / "other.crt", tmp_path / "other.key", ["localhost"])
    for file_name, expected_text in [
        ("missing.key", "cannot be read"),
        ("encrypted.key", "is encrypted"),
        ("other.key", "private key"),
        ("server.crt", "private key"),
    ]:
        with pytest.raises(UsageError, match=expected_text) as raised:
            tls.create_tls_context(certificate_path, tmp_path / file_name)
        assert file_name in str(raised.value)
