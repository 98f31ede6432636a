from streamrec.outputs.alerts.address import parse_address


def test_channel_key_is_stable_and_independent_of_credentials():
    # Databases store this key with each queued alert.
    for credentials in ("", "user:secret@"):
        address = parse_address(f"https://{credentials}example.org/hook?a=1", "http", "webhook")
        assert (address.channel_key, address.label) == ("70cf75bc45ac5d24", "https://example.org")
